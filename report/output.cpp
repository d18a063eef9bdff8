#include "report/output.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

namespace cudacheck::report {
namespace {

// Above the numbers that programs and shells count on getting.
constexpr int kLowestDescriptor = 200;

int WriteAll(int descriptor, std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = write(descriptor, text.data(), text.size());
    if (written >= 0) {
      text.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable{.fd = descriptor, .events = POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

// A broken pipe and a limit on file size each raise a signal that would kill the program.
int WriteWithoutSignals(int descriptor, std::string_view text) {
  sigset_t raised;
  sigset_t before;
  sigemptyset(&raised);
  sigaddset(&raised, SIGPIPE);
  sigaddset(&raised, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &raised, &before);
  const int error = WriteAll(descriptor, text);
  if (error == EPIPE || error == EFBIG) {
    const timespec no_wait{};
    sigtimedwait(&raised, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error;
}

}  // namespace

std::string IdentityOfFile(int descriptor) {
  struct stat file {};
  fstat(descriptor, &file);
  return std::to_string(file.st_dev) + "-" + std::to_string(file.st_ino);
}

Output Output::StandardError() { return Output(STDERR_FILENO); }

Output::~Output() {
  if (IsOurFile(descriptor_)) close(descriptor_);
}

void Output::Adopt(int descriptor) {
  descriptor_ = fcntl(descriptor, F_DUPFD_CLOEXEC, kLowestDescriptor);
  if (descriptor_ < 0) descriptor_ = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  fstat(descriptor, &file_);
}

bool Output::IsOurFile(int descriptor) const {
  struct stat status {};
  return fstat(descriptor, &status) == 0 && status.st_dev == file_.st_dev &&
         status.st_ino == file_.st_ino;
}

int Output::Reopen() {
  if (path_.empty()) {
    if (!IsOurFile(STDERR_FILENO)) return EBADF;
    Adopt(STDERR_FILENO);
    return 0;
  }
  const int opened = open(path_.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (opened < 0) return errno;
  Adopt(opened);
  close(opened);
  return 0;
}

int Output::Write(std::string_view text) {
  // The program may have closed our descriptor, and have got its number for a file of its own.
  if (!IsOurFile(descriptor_)) {
    if (const int error = Reopen(); error != 0) return error;
  }
  return WriteWithoutSignals(descriptor_, text);
}

}  // namespace cudacheck::report
