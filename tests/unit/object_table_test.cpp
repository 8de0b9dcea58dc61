#include "checker/model/object_table.h"

#include <map>
#include <random>

#include "tests/unit/scene.h"

namespace cudnncheck::test {

TEST_CASE("the table of objects gives the latest at each address, young or old, living or just destroyed") {
  constexpr uint64_t remembered = 1024;
  struct Known {
    uint64_t serial = 0, destroyedAt = 0;  // the second is 0 while it lives
  };
  for (const uint64_t addresses : {4, 40, 4000}) {
    std::mt19937_64 random(addresses);
    ObjectTable table;
    std::map<uint64_t, Known> model;
    uint64_t created = 0, latest = 16, mistakes = 0;
    for (int step = 0; step < 30'000; ++step) {
      const uint64_t address = latest = random() % 2 == 0 ? latest : 16 + 16 * (random() % addresses);
      Known& known = model[address];
      ObjectTable::Entry* found = table.find(address);
      if (found)
        mistakes += found->serial != known.serial || (found->isDestroyed != 0) != (known.destroyedAt != 0) ? 1 : 0;
      else
        mistakes += known.serial != 0 && (known.destroyedAt == 0 || created - known.destroyedAt <= remembered) ? 1 : 0;
      if (found && found->isDestroyed == 0) {
        table.markDestroyed(*found);
        known.destroyedAt = created;
      } else if (random() % 2 == 0) {
        ObjectTable::Entry& added = table.add(address);
        added.serial = ++created;
        added.isDestroyed = 0;
        known = {created};
      }
    }
    CHECK(mistakes == 0);
    int64_t living = 0;
    table.forEach([&](const ObjectTable::Entry& entry) { living += entry.isDestroyed != 0 ? 0 : 1; });
    CHECK(living == std::ranges::count_if(
                        model, [](const auto& any) { return any.second.serial != 0 && any.second.destroyedAt == 0; }));
  }
}

}  // namespace cudnncheck::test
