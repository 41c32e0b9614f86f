#include "simulator/ptx/fat_binary.h"

#include <cstdint>
#include <cstring>
#include <utility>

namespace ingot::simulator::ptx {
namespace {

struct Wrapper {
  uint32_t magic;
  uint32_t version;
  const char* contents;
};

// The toolkit declares only the wrapper; these two layouts are those of nvcc 13's output.
struct FileHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t payload_bytes;
};

struct EntryHeader {
  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t payload_bytes;
  uint32_t compressed_bytes;
  uint32_t options_offset;
  uint32_t code_version;
  uint32_t architecture;
  uint64_t name_location;
  uint64_t flags;
};

constexpr uint32_t kFileMagic = 0xBA55ED50;
constexpr uint16_t kPtxKind = 1;
constexpr uint64_t kSpecificFlag = 0x100000;

template <typename Header>
Header read(const char* bytes) {
  Header header;
  std::memcpy(&header, bytes, sizeof header);
  return header;
}

}  // namespace

std::vector<Image> find_images(const void* wrapper) {
  const char* position = static_cast<const Wrapper*>(wrapper)->contents;
  const auto file = read<FileHeader>(position);
  if (file.magic != kFileMagic) return {};

  std::vector<Image> images;
  position += file.header_bytes;
  for (const char* end = position + file.payload_bytes; position < end;) {
    const auto entry = read<EntryHeader>(position);
    const char* payload = position + entry.header_bytes;
    if (entry.kind == kPtxKind) {
      const size_t length = entry.compressed_bytes != 0 ? 0 : strnlen(payload, entry.payload_bytes);
      images.push_back({static_cast<int>(entry.architecture), (entry.flags & kSpecificFlag) != 0, {payload, length}});
    }
    position = payload + entry.payload_bytes;
  }
  return images;
}

const Image* choose_image(std::span<const Image> images, int device_architecture) {
  const auto rank = [](const Image& image) { return std::pair(image.architecture, image.specific); };
  const Image* best = nullptr;
  for (const Image& image : images) {
    const bool runs =
        image.specific ? image.architecture == device_architecture : image.architecture <= device_architecture;
    if (runs && (!best || rank(image) > rank(*best))) best = &image;
  }
  return best;
}

}  // namespace ingot::simulator::ptx
