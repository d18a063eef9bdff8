// Code like Triton's: all threads of a block do the same update, which is one update to its author.
// Two blocks that do it at one place still race.
// libraries: cuda
#include <string>

#include "parts/driver.h"

int main() {
  const std::string line = std::to_string(__LINE__);  // expect: data-race
  const std::string ptx = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry twice(.param .u64 values, .param .u32 stride) .reqntid 64 {
  .reg .b32 %block, %stride, %value;
  .reg .b64 %at;
  .loc 1 )" + line + R"( 0
  ld.param.u64 %at, [values];
  ld.param.u32 %stride, [stride];
  mov.u32 %block, %ctaid.x;
  mad.wide.u32 %at, %block, %stride, %at;
  ld.global.u32 %value, [%at];
  add.u32 %value, %value, %value;
  st.global.u32 [%at], %value;
  ret;
}
.file 1 "block_program.cu"
.file 2 "standard.py")";
  UsePrimaryContext();
  CUdeviceptr values = 0;
  DRIVER(cuMemAlloc(&values, 2 * sizeof(int)));
  DRIVER(cuMemsetD32(values, 1, 2));
#ifdef FIXED
  int stride = sizeof(int);
#else
  int stride = 0;
#endif
  void* arguments[] = {&values, &stride};
  DRIVER(cuLaunchKernel(LoadKernel(ptx.c_str(), "twice"), 2, 1, 1, 64, 1, 1, 0, 0, arguments, 0));
  DRIVER(cuMemFree(values));
  puts("ok");
}
