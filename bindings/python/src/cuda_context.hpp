// The CUDA context that is current on a thread. Other libraries take it for their current device.
#pragma once

namespace cistern::python {

// Puts the current context back. SYCL's CUDA adapter makes current whichever it needs, and leaves
// it so.
class cuda_context_guard {
public:
  cuda_context_guard();
  cuda_context_guard(const cuda_context_guard&) = delete;
  cuda_context_guard& operator=(const cuda_context_guard&) = delete;
  ~cuda_context_guard();

private:
  void* original_;
};

// Waits for every stream of the current context.
void synchronize_cuda_context();

}  // namespace cistern::python
