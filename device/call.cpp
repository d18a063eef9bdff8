#include "device/call.h"

namespace cudacheck {

[[gnu::tls_model("initial-exec")]] constinit thread_local Call* Call::current_ = nullptr;

}  // namespace cudacheck
