#include "tests/fake_gpu/scheduler.h"

#include <set>

namespace cudacheck::fake_gpu {
namespace {

// A kernel with this in its name is not run, and is never done.
constexpr char kEndlessMark[] = "neverEnds";

}  // namespace

std::shared_ptr<Task> Scheduler::Add(int device, Action action, Tasks after) {
  after.push_back(fences_[device]);
  return pending_.emplace_back(
      std::make_shared<Task>(Task{device, std::move(action), std::move(after)}));
}

Tasks Scheduler::PendingOn(int device) const {
  Tasks tasks;
  for (const std::shared_ptr<Task>& task : pending_) {
    if (task->device == device && !task->done) tasks.push_back(task);
  }
  return tasks;
}

// A dead context's work counts as done, so that other devices' work after it goes on.
void Scheduler::Run(Task& task) {
  if (!sticky_errors_.contains(task.device)) {
    const auto* launch = std::get_if<KernelLaunch>(&task.action);
    if (launch != nullptr && launch->function->name.find(kEndlessMark) != std::string::npos)
      throw Stalled();
    if (const cudaError_t status = run_(task)) sticky_errors_[task.device] = status;
  }
  task = {.done = true};
}

void Scheduler::Await(int device, const Tasks& tasks) {
  RequireAlive(device);
  std::set<const Task*> needed;
  for (const std::shared_ptr<Task>& task : tasks) needed.insert(task.get());
  for (auto each = pending_.rbegin(); each != pending_.rend(); ++each) {
    if (!needed.contains(each->get())) continue;
    for (const std::shared_ptr<Task>& earlier : (*each)->after) needed.insert(earlier.get());
  }
  for (const std::shared_ptr<Task>& each : pending_) {
    if (needed.contains(each.get()) && !each->done) Run(*each);
  }
  std::erase_if(pending_, [](const std::shared_ptr<Task>& each) { return each->done; });
  RequireAlive(device);
}

void Scheduler::RequireAlive(int device) const {
  if (sticky_errors_.contains(device)) throw Failure{sticky_errors_.at(device)};
}

void Scheduler::Reset(int device) {
  for (const std::shared_ptr<Task>& task : PendingOn(device)) *task = {.done = true};
  std::erase_if(pending_, [](const std::shared_ptr<Task>& each) { return each->done; });
  sticky_errors_.erase(device);
}

}  // namespace cudacheck::fake_gpu
