#include "src/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>

namespace ingot {
namespace {

void for_each_piece(const fs::path& path, const std::function<void(std::string_view)>& use) {
  std::ifstream stream(path, std::ios::binary);
  std::string piece(size_t{1} << 16, '\0');
  while (stream) {
    stream.read(piece.data(), std::ssize(piece));
    use({piece.data(), static_cast<size_t>(stream.gcount())});
  }
  if (!stream.eof()) throw_errno(path);
}

}  // namespace

void throw_errno(const fs::path& path) { throw fs::filesystem_error("", path, {errno, std::generic_category()}); }

std::string read_file(const fs::path& path) {
  std::string text;
  for_each_piece(path, [&](std::string_view piece) { text += piece; });
  return text;
}

void add_file(Digest& digest, const fs::path& path) {
  for_each_piece(path, [&](std::string_view piece) { digest.add(piece); });
}

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  if (path.has_parent_path()) fs::create_directories(path.parent_path());
  std::ofstream stream(path, std::ios::binary);
  if (!stream) throw_errno(path);
  write(stream);
  stream.close();
  if (!stream) throw_errno(path);
}

void write_file(const fs::path& path, std::string_view text) {
  write_file(path, [&](std::ostream& stream) { stream << text; });
}

void write_files(const fs::path& folder, std::span<const SourceFile> files) {
  for (const SourceFile& file : files) write_file(folder / file.path, file.text);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

TemporaryFolder::TemporaryFolder() : TemporaryFolder(fs::temp_directory_path()) {}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  std::string pattern = fs::absolute(parent / fmt::format("{}XXXXXX", kPrefix));
  if (!mkdtemp(pattern.data())) throw_errno(parent);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace ingot
