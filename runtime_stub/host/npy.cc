#include "runtime_stub/host/npy.h"

#include <cstring>
#include <utility>

#include "runtime_stub/host/element_type.h"
#include "runtime_stub/host/scanner.h"

INGOT_HOST_BEGIN
namespace {

constexpr char kNpyMagic[] = "\x93NUMPY";
constexpr size_t kNpyMagicBytes = sizeof kNpyMagic - 1;

// From a description such as "<f4".
int32_t described_type(const File& file, const std::string& description) {
  for (int32_t type = INGOT_FLOAT32; description.size() > 1 && is_element_type(type); ++type) {
    if (description.compare(1, std::string::npos, traits(type).numpy) == 0) return type;
  }
  file.refuse("ONNX has no element type for its dtype '%s'", description.c_str());
}

void swap_byte_order(HostTensor& tensor) {
  const ElementTraits& element = traits(tensor.element_type);
  const size_t width = element.bits / (*element.numpy == 'c' ? 16 : 8);
  for (size_t start = 0; start < tensor.data.size(); start += width) {
    for (size_t low = 0; low < width / 2; ++low)
      std::swap(tensor.data[start + low], tensor.data[start + width - 1 - low]);
  }
}

// From Fortran order, where the first axis changes fastest.
void make_row_major(HostTensor& tensor) {
  const size_t width = traits(tensor.element_type).bits / 8;
  std::string ordered(tensor.data.size(), '\0');
  for (size_t from = 0; from < ordered.size() / width; ++from) {
    size_t to = 0;
    size_t rest = from;
    for (const int64_t extent : tensor.shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&ordered[to * width], &tensor.data[from * width], width);
  }
  tensor.data = std::move(ordered);
}

}  // namespace

HostTensor read_npy(const std::string& path) {
  File file(path, File::Mode::kRead);
  const std::string opening = file.read(0, kNpyMagicBytes + 2);
  if (opening.compare(0, kNpyMagicBytes, kNpyMagic) != 0) file.refuse("it is not a .npy file");
  const size_t length_bytes = opening[kNpyMagicBytes] == 1 ? 2 : 4;
  uint32_t header_bytes = 0;
  file.read(opening.size(), &header_bytes, length_bytes);

  HostTensor tensor;
  std::string description;
  bool fortran_order = false;
  Scanner scanner(file, file.read(opening.size() + length_bytes, header_bytes));
  scanner.expect("{");
  while (scanner.has_item("}")) {
    const std::string key = scanner.string();
    scanner.expect(":");
    if (key == "descr") {
      if (scanner.accept("[")) file.refuse("ONNX has no element type for a structured dtype");
      description = scanner.string();
    } else if (key == "shape") {
      tensor.shape = scanner.naturals("(", ")");
    } else if (key == "fortran_order") {
      fortran_order = scanner.accept("True");
      if (!fortran_order) scanner.expect("False");
    } else {
      scanner.refuse();
    }
  }
  tensor.element_type = described_type(file, description);

  const size_t start = opening.size() + length_bytes + header_bytes;
  const int64_t bytes = byte_size(tensor.element_type, tensor.shape.data(), tensor.shape.size());
  if (bytes < 0) file.refuse("its dimensions are too large");
  if (file.size() - start != static_cast<size_t>(bytes)) {
    file.refuse("it holds %zu bytes of data, but its shape needs %ld", file.size() - start, bytes);
  }
  tensor.data = file.read(start, bytes);
  if (description[0] == '>') swap_byte_order(tensor);
  if (fortran_order) make_row_major(tensor);
  return tensor;
}

void write_npy(const std::string& path, const HostTensor& tensor) {
  const ElementTraits& element = traits(tensor.element_type);
  std::string header = element.bits == 8 ? "{'descr': '|" : "{'descr': '<";
  header.append(element.numpy).append("', 'fortran_order': False, 'shape': (");
  for (const int64_t extent : tensor.shape) header.append(std::to_string(extent)).append(", ");
  header.append(")}");
  // The data starts on a multiple of 64 bytes, after the magic, the version, the length and a newline.
  header.append(63 - (kNpyMagicBytes + 4 + header.size()) % 64, ' ').append("\n");

  File file(path, File::Mode::kWrite);
  const char version_and_length[] = {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  file.write(kNpyMagic, kNpyMagicBytes);
  file.write(version_and_length, sizeof version_and_length);
  file.write(header);
  file.write(tensor.data);
}

INGOT_HOST_END
