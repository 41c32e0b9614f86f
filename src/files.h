// Reading and writing whole files, and folders that remove themselves. Failures are filesystem_errors.
#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <span>
#include <string>
#include <string_view>

#include "codegen/digest.h"
#include "codegen/kernel_files.h"

namespace ingot {

namespace fs = std::filesystem;

[[noreturn]] void throw_errno(const fs::path& path);

std::string read_file(const fs::path& path);
void add_file(Digest& digest, const fs::path& path);

// These make the folders that are missing.
void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write);
void write_file(const fs::path& path, std::string_view text);
void write_files(const fs::path& folder, std::span<const SourceFile> files);

// A file descriptor that closes itself; negative if there is none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

// Whatever is still at its path at the end is removed.
class TemporaryFolder {
 public:
  static constexpr std::string_view kPrefix = ".ingot-";

  TemporaryFolder();  // among the system's temporary files
  explicit TemporaryFolder(const fs::path& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
};

}  // namespace ingot
