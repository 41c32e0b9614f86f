#include "frontend/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>

#include "ir/diagnostics.h"

namespace ingot {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);  // fails on folders and pipes too
  if (error) refuse("cannot read the file: {}", error.message());
  if (size_ == 0) return;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  address_ = descriptor < 0 ? MAP_FAILED : mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, descriptor, 0);
  error.assign(errno, std::generic_category());
  if (descriptor >= 0) close(descriptor);
  if (address_ == MAP_FAILED) refuse("cannot read the file: {}", error.message());
}

MappedFile::~MappedFile() {
  if (address_) munmap(address_, size_);
}

}  // namespace ingot
