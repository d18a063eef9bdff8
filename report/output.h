// A place to write to that survives what a program does to its file descriptors.
#pragma once

#include <sys/stat.h>

#include <string>
#include <string_view>

namespace cudacheck::report {

// Equal in all processes for descriptors of one file, pipe or terminal.
std::string IdentityOfFile(int descriptor);
// As the option command_stderr, it has a process print no finding at all.
inline constexpr char kNoFile[] = "none";

// Its descriptor is out of the program's way and closes on exec. Not thread-safe.
class Output {
 public:
  // The file that is stderr now, even if the program later closes or redirects it.
  static Output StandardError();
  // Appends to the file, which is opened by the first write.
  explicit Output(std::string path) : path_(std::move(path)) {}

  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output();

  // Gives 0 or an errno. Writes `text` at once, raises no signal, and is async-signal-safe.
  int Write(std::string_view text);

  // Whether it is a file that someone can open later, unlike a pipe or a deleted file.
  bool IsKept() const { return S_ISREG(file_.st_mode) && file_.st_nlink > 0; }
  const std::string& path() const { return path_; }

 private:
  explicit Output(int descriptor) { Adopt(descriptor); }
  void Adopt(int descriptor);
  bool IsOurFile(int descriptor) const;
  int Reopen();

  std::string path_;  // empty for stderr
  int descriptor_ = -1;
  struct stat file_ {};  // to recognise it by
};

}  // namespace cudacheck::report
