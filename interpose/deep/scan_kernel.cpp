#include "interpose/deep/scan_kernel.h"

#include <fmt/format.h>

namespace cudnncheck {
namespace {

/// Adds the unit at `place`, which is that half of that word, to `sum` and `bad`, and moves on to the next place.
std::string takeUnit(int word, int half) {
  return fmt::format(R"(
  bfe.u32 unit, w{}, {}, 16;
  mad.lo.u32 hash, place, 0x9E3779B1, 0x7F4A7C15;
  shr.u32 low, hash, 15;
  xor.b32 hash, hash, low;
  or.b32 hash, hash, 1;
  add.u32 low, unit, 1;
  mad.wide.u32 sum, low, hash, sum;
  and.b32 low, place, last;
  setp.eq.u32 p, low, last;
  and.b32 low, unit, exponent;
  setp.eq.and.u32 p, low, exponent, p;
  @p add.u32 bad, bad, 1;
  add.u32 place, place, 1;
)",
                     word, 16 * half);
}

}  // namespace

// It reads eight units at once where the buffer is aligned for that, and the rest one by one.
std::string scanKernel() {
  std::string takeEight;
  for (int unit = 0; unit < 8; ++unit) takeEight += takeUnit(unit / 2, unit % 2);
  return fmt::format(R"(
.version 6.0
.target sm_52
.address_size 64
.visible .entry scan(.param .align 8 .b8 jobs[1024]) {{
  .shared .align 16 .b64 totals[2];
  .reg .b64 job, data, units, sums, first, step, i, whole, at, sum, wide;
  .reg .b32 row, block, blocks, thread, threads, last, exponent, place, bad, low, high, apart, unit, hash, w<4>;
  .reg .pred p, leads;
  mov.u32 row, %ctaid.y;
  mov.u32 block, %ctaid.x;
  mov.u32 blocks, %nctaid.x;
  mov.u32 thread, %tid.x;
  mov.u32 threads, %ntid.x;
  mov.u64 job, jobs;
  mad.wide.u32 job, row, 32, job;
  ld.param.u64 data, [job];
  ld.param.u64 units, [job+8];
  ld.param.u64 sums, [job+16];
  ld.param.u32 last, [job+24];
  ld.param.u32 exponent, [job+28];
  cvt.u64.u32 first, thread;
  mad.wide.u32 first, block, threads, first;
  mul.wide.u32 step, blocks, threads;
  mov.u64 sum, 0;
  mov.u32 bad, 0;
  setp.eq.u32 leads, thread, 0;
  @leads st.shared.v2.u64 [totals], {{sum, sum}};
  bar.sync 0;
  and.b64 whole, data, 15;
  setp.eq.u64 p, whole, 0;
  and.b64 whole, units, -8;
  selp.u64 whole, whole, 0, p;
  shl.b64 i, first, 3;
EIGHT:
  setp.ge.u64 p, i, whole;
  @p bra REST;
  mad.lo.u64 at, i, 2, data;
  ld.global.v4.u32 {{w0, w1, w2, w3}}, [at];
  cvt.u32.u64 place, i;
{0}  mad.lo.u64 i, step, 8, i;
  bra EIGHT;
REST:
  add.u64 i, whole, first;
ONE:
  setp.ge.u64 p, i, units;
  @p bra GATHER;
  mad.lo.u64 at, i, 2, data;
  ld.global.u16 w0, [at];
  cvt.u32.u64 place, i;
{1}  add.u64 i, i, step;
  bra ONE;
GATHER:
  mov.u32 apart, 16;
HALVE:
  mov.b64 {{low, high}}, sum;
  shfl.sync.bfly.b32 low, low, apart, 31, -1;
  shfl.sync.bfly.b32 high, high, apart, 31, -1;
  mov.b64 wide, {{low, high}};
  add.u64 sum, sum, wide;
  shfl.sync.bfly.b32 low, bad, apart, 31, -1;
  add.u32 bad, bad, low;
  shr.u32 apart, apart, 1;
  setp.ne.u32 p, apart, 0;
  @p bra HALVE;
  and.b32 low, thread, 31;
  setp.eq.u32 p, low, 0;
  cvt.u64.u32 wide, bad;
  @p red.shared.add.u64 [totals], sum;
  setp.ne.and.u32 p, bad, 0, p;
  @p red.shared.add.u64 [totals+8], wide;
  bar.sync 0;
  @!leads ret;
  ld.shared.v2.u64 {{sum, wide}}, [totals];
  mad.wide.u32 sums, block, 16, sums;
  st.global.v2.u64 [sums], {{sum, wide}};
  ret;
}})",
                     takeEight, takeUnit(0, 0));
}

}  // namespace cudnncheck
