#include "checker/model/settings.h"

#include "checker/model/blas.h"
#include "checker/model/graph/execution.h"
#include "checker/model/scalar.h"

namespace cudnncheck {

bool Settings::alphaIsZero() const {
  const Param* alpha = function->api == Api::Cublas ? function->find(arg::alpha) : nullptr;
  return alpha && valueAs(blasScalarType(*this), call_[*alpha].scalar) == 0.0;
}

bool Settings::isWarmUp() const { return call_.capturing && hasStandInPointers(call_); }

uint64_t convolutionKey(const Settings& call) {
  auto key = static_cast<uint64_t>(call.function->pass);
  const auto add = [&](Contents contents) { key = mixed(key, idOf(Value({}, ObjectState::Set, std::move(contents)))); };
  for (const Name name : {arg::xDesc, arg::wDesc, arg::yDesc})
    if (const Tensor* t = call.tensor(name)) add(Tensor{t->type, Format::Strided, t->dims, t->strides});
  if (const auto* c = call.get<Convolution>(arg::convDesc))
    add(Convolution{c->padding, c->strides, c->dilation, c->mode, c->computeType, c->groups});
  return key;
}

}  // namespace cudnncheck
