// What the cases of the driver API share.
#pragma once

#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#define GIVES(status, call)                                            \
  do {                                                                 \
    if (const int given = (call); given != (status)) {                 \
      printf("line %d: %s gives %d\n", __LINE__, #call, given);        \
      exit(3);                                                         \
    }                                                                  \
  } while (0)
#define DRIVER(call) GIVES(0, call)
#define MUST(condition) GIVES(1, bool(condition))

// Thread i stores i * scale + first in values[i].
inline const char* kRampPtx = R"(.version 7.0
.target sm_75
.address_size 64
.visible .const .align 4 .u32 scale = 1;
.visible .entry ramp(.param .u64 values, .param .u32 first) {
  .reg .b32 %i, %value, %scale;
  .reg .b64 %at;
  ld.param.u64 %at, [values];
  ld.param.u32 %value, [first];
  ld.const.u32 %scale, [scale];
  mov.u32 %i, %tid.x;
  mad.lo.s32 %value, %i, %scale, %value;
  mad.wide.u32 %at, %i, 4, %at;
  st.global.u32 [%at], %value;
  ret;
})";

inline CUcontext UsePrimaryContext() {
  CUcontext context = nullptr;
  DRIVER(cuInit(0));
  DRIVER(cuDevicePrimaryCtxRetain(&context, 0));
  DRIVER(cuCtxSetCurrent(context));
  return context;
}

inline CUresult CreateContext(CUcontext* context) {
#if CUDA_VERSION >= 13000
  return cuCtxCreate(context, nullptr, 0, 0);
#else
  return cuCtxCreate(context, 0, 0);
#endif
}

inline CUfunction LoadKernel(const void* image, const char* name) {
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  DRIVER(cuModuleLoadData(&module, image));
  DRIVER(cuModuleGetFunction(&function, module, name));
  return function;
}

inline CUresult LaunchRamp(CUfunction ramp, CUdeviceptr values, int threads, int first) {
  void* arguments[] = {&values, &first};
  return cuLaunchKernel(ramp, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr);
}

inline int IntAt(CUdeviceptr values, size_t index) {
  int value = 0;
  DRIVER(cuMemcpyDtoH(&value, values + index * sizeof value, sizeof value));
  return value;
}

#ifdef FIXED
constexpr int kExtra = 0;
#else
constexpr int kExtra = 1;
#endif
