// The driver's linker joins two texts, and the program loads a copy of the result.
// Its twin is built with FIXED.
// libraries: cuda
#include <cstring>

#include "parts/driver.h"

const char* kCaller = R"(.version 7.0
.target sm_75
.address_size 64
.extern .func put(.param .b64 at, .param .b32 value);
.visible .entry ramp(.param .u64 values, .param .u32 first) {
  .reg .b32 %i;
  .reg .b64 %at;
  ld.param.u64 %at, [values];
  mov.u32 %i, %tid.x;
  mad.wide.u32 %at, %i, 4, %at;
  .param .b64 at;
  .param .b32 value;
  st.param.b64 [at], %at;
  st.param.b32 [value], %i;
  call.uni put, (at, value);
  ret;
})";
const char* kCallee = R"(.version 7.0
.target sm_75
.address_size 64
.visible .func put(.param .b64 at, .param .b32 value) {
  .reg .b32 %value;
  .reg .b64 %at;
  ld.param.b64 %at, [at];
  ld.param.b32 %value, [value];
  st.u32 [%at], %value;
  ret;
})";

int main() {
  UsePrimaryContext();
  CUlinkState link = nullptr;
  DRIVER(cuLinkCreate(0, nullptr, nullptr, &link));
  for (const char* text : {kCaller, kCallee})
    DRIVER(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void*)text, strlen(text) + 1, "", 0, 0, 0));
  char* linked = nullptr;
  size_t size = 0;
  DRIVER(cuLinkComplete(link, (void**)&linked, &size));
  const std::vector<char> copy(linked, linked + size);
  DRIVER(cuLinkDestroy(link));
  CUfunction ramp = LoadKernel(copy.data(), "ramp");
  CUdeviceptr values = 0;
  int first = 0;
  DRIVER(cuMemAlloc(&values, 8 * sizeof(int)));
  void* arguments[] = {&values, &first};
  cuLaunchKernel(ramp, 1, 1, 1, 8 + kExtra, 1, 1, 0, 0, arguments, 0);  // expect: out-of-bounds
  MUST(IntAt(values, 7) == 7);
  DRIVER(cuMemFree(values));
  puts("ok");
}
