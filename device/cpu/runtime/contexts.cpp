#include "device/cpu/runtime/contexts.h"

namespace cudacheck::cpu::cudart {

Contexts::Contexts(int devices) {
  for (int device = 0; device < devices; ++device)
    cards_.push_back({table_.Add(std::make_shared<Context>(Context{device}))});
}

CUcontext Contexts::Create(int device, unsigned flags) {
  CUcontext handle = table_.Add(std::make_shared<Context>(Context{device, flags}));
  ++cards_[device].others;
  Push(handle);
  return handle;
}

bool Contexts::Destroy(CUcontext handle) {
  OfCard& card = cards_[Find(handle)->device];
  table_.Remove(handle);
  if (ChoiceOfThread().context == handle) Pop();
  return --card.others > 0 || Find(card.primary)->IsActive();
}

void Contexts::Push(CUcontext handle) const {
  ThreadChoice& choice = ChoiceOfThread();
  if (choice.context != nullptr) {
    if (choice.pushed_down == nullptr) choice.pushed_down = new std::vector<CUcontext>;
    choice.pushed_down->push_back(choice.context);
  }
  Replace(handle);
}

void Contexts::Pop() const {
  std::vector<CUcontext>* below = ChoiceOfThread().pushed_down;
  if (below == nullptr || below->empty()) return Replace(nullptr);
  Replace(below->back());
  below->pop_back();
}

void Contexts::Replace(CUcontext handle) const {
  ChoiceOfThread().context = handle;
  if (const std::shared_ptr<Context> context = Find(handle))
    ChoiceOfThread().device = context->device;
}

void Contexts::UsePrimary(int device) const {
  Find(PrimaryOf(device))->serves_runtime = true;
  Replace(PrimaryOf(device));
}

}  // namespace cudacheck::cpu::cudart
