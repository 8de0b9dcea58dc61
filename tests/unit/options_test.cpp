#include "reports/options.h"

#include "tests/unit/catch.h"

namespace cudnncheck {

TEST_CASE("options are read as people type them") {
  Options options;
  CHECK(parseOptions(" LOG = a b.txt :: --On-Error=Skip:notes:exitcode=7: json=\"c:d\"\r\n", options).empty());
  CHECK(options.log == "a b.txt");
  CHECK(options.onError == OnError::Skip);
  CHECK(options.notes);
  CHECK(options.exitCode == 7);
  CHECK(options.json == "c:d");
}

TEST_CASE("a wrong option is named, and the others still apply") {
  Options options;
  const std::vector<std::string> expected{"unknown option 'exitcod'; did you mean 'exitcode'?",
                                          "option 'on_error' must be one of continue, skip, abort, trap",
                                          "option 'exitcode' must be a number from 0 to 255",
                                          "option 'log' runs into json; separate options with ':'",
                                          "option 'json' has a quote that is not closed"};
  CHECK(parseOptions("exitcod=1:on_error=stop:exitcode=256:trace=t:log=a,json=b:json='x", options) == expected);
  CHECK(formatOptions(options) == "trace='t'");
}

TEST_CASE("any path survives being passed on") {
  Options given;
  given.log = " it's: \"odd\" json=x\\ ";
  Options read;
  CHECK(parseOptions(formatOptions(given), read).empty());
  CHECK(read.log == given.log);
}

}  // namespace cudnncheck
