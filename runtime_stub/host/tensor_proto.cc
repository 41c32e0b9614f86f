#include "runtime_stub/host/tensor_proto.h"

#include <cstring>
#include <string_view>
#include <utility>

#include "runtime_stub/host/element_type.h"
#include "runtime_stub/host/file.h"

INGOT_HOST_BEGIN
namespace {

enum WireType : uint8_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

enum Field : uint8_t {
  kDims = 1,
  kDataType = 2,
  kFloatData = 4,
  kInt32Data = 5,
  kStringData = 6,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUint64Data = 11,
  kExternalData = 13,
};

class WireReader {
 public:
  WireReader(const File& file, std::string_view bytes) : file_(file), rest_(bytes) {}

  bool done() const { return rest_.empty(); }

  uint64_t varint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(take(1)[0]);
      value |= uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) return value;
    }
    refuse();
  }

  // The bytes of a field. One number and a packed list of them look alike here.
  std::string_view payload(uint64_t wire_type) {
    switch (wire_type) {
      case kVarint: {
        const std::string_view before = rest_;
        varint();
        return before.substr(0, before.size() - rest_.size());
      }
      case kFixed64: return take(8);
      case kDelimited: return take(varint());
      case kFixed32: return take(4);
      default: refuse();
    }
  }

 private:
  std::string_view take(uint64_t bytes) {
    if (bytes > rest_.size()) refuse();
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  [[noreturn]] void refuse() const { file_.refuse("it is not an ONNX TensorProto, or is cut short"); }

  const File& file_;
  std::string_view rest_;
};

void append_varint(std::string& bytes, uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

void append_field(std::string& bytes, Field field, WireType wire_type, uint64_t value_or_length) {
  append_varint(bytes, field << 3 | wire_type);
  append_varint(bytes, value_or_length);
}

// The integer fields hold each element's bits, or a byte of packed elements, in the low end of a varint.
void append_integers(WireReader integers, HostTensor& tensor) {
  const int bits = traits(tensor.element_type).bits;
  const size_t width = bits < 8 ? 1 : bits > 64 ? 8 : bits / 8;
  while (!integers.done()) {
    const uint64_t value = integers.varint();
    tensor.data.append(reinterpret_cast<const char*>(&value), width);
  }
}

void check_length(const File& file, const HostTensor& tensor) {
  const bool is_text = tensor.element_type == INGOT_STRING;
  const int64_t expected = is_text ? element_count(tensor.shape.data(), tensor.shape.size())
                                   : byte_size(tensor.element_type, tensor.shape.data(), tensor.shape.size());
  if (expected < 0) file.refuse("its dimensions are negative or too large");
  int64_t found = tensor.data.size();
  if (is_text) {
    for (const char character : tensor.data) found -= character != '\0';
  }
  if (found != expected) {
    file.refuse("it holds %ld %s, but its shape needs %ld", found, is_text ? "strings" : "bytes of data", expected);
  }
}

}  // namespace

HostTensor read_tensor_proto(const std::string& path) {
  File file(path, File::Mode::kRead);
  std::string contents = file.read(0, file.size());
  HostTensor tensor;
  uint64_t element_type = 0;
  std::string_view raw;
  std::string integers;  // their width is only known once the type is
  for (WireReader reader(file, contents); !reader.done();) {
    const uint64_t tag = reader.varint();
    const std::string_view payload = reader.payload(tag & 7);
    switch (tag >> 3) {
      case kDims:
        for (WireReader extents(file, payload); !extents.done();) tensor.shape.push_back(extents.varint());
        break;
      case kDataType: element_type = WireReader(file, payload).varint(); break;
      case kName: tensor.name = payload; break;
      case kRawData: raw = payload; break;
      case kFloatData:
      case kDoubleData: tensor.data += payload; break;
      case kInt32Data:
      case kInt64Data:
      case kUint64Data: integers += payload; break;
      case kStringData:
        if (payload.find('\0') != std::string_view::npos) file.refuse("strings with a zero byte are not supported");
        tensor.data.append(payload).push_back('\0');
        break;
      case kExternalData: file.refuse("its data is in another file; save the tensor with its data");
      default: break;
    }
  }
  if (!is_element_type(element_type)) file.refuse("it is not an ONNX TensorProto of a known element type");
  tensor.element_type = static_cast<int32_t>(element_type);
  if (raw.empty()) {
    append_integers(WireReader(file, integers), tensor);
  } else {
    // In place, as a tensor may take most of the memory.
    contents.erase(0, raw.data() - contents.data()).resize(raw.size());
    tensor.data = std::move(contents);
  }
  check_length(file, tensor);
  return tensor;
}

void write_tensor_proto(const std::string& path, const HostTensor& tensor) {
  std::string fields;
  for (const int64_t extent : tensor.shape) append_field(fields, kDims, kVarint, extent);
  append_field(fields, kDataType, kVarint, tensor.element_type);
  const bool is_text = tensor.element_type == INGOT_STRING;
  for (size_t start = 0; is_text && start < tensor.data.size();) {
    const size_t length = std::strlen(&tensor.data[start]);
    append_field(fields, kStringData, kDelimited, length);
    fields.append(tensor.data, start, length);
    start += length + 1;
  }
  append_field(fields, kName, kDelimited, tensor.name.size());
  fields += tensor.name;
  if (!is_text) append_field(fields, kRawData, kDelimited, tensor.data.size());

  File file(path, File::Mode::kWrite);
  file.write(fields);
  if (!is_text) file.write(tensor.data);
}

INGOT_HOST_END
