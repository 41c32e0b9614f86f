// Parses a mapped ONNX file, stepping around the weights so that protobuf never copies them.
#include <google/protobuf/io/coded_stream.h>

#include <climits>
#include <functional>

#include "frontend/model_file.h"

namespace ingot {
namespace {

using Bytes = std::span<const std::byte>;

[[noreturn]] void refuse_damaged() {
  refuse("this is not an ONNX model, or it is damaged or cut short; get the file again");
}

// Merges `bytes` into `message`, except for the length-delimited field `number`, whose contents go to `take`.
void merge_except(Bytes bytes, google::protobuf::MessageLite& message, int number,
                  const std::function<void(Bytes)>& take) {
  const auto* data = reinterpret_cast<const uint8_t*>(bytes.data());
  google::protobuf::io::CodedInputStream stream(data, static_cast<int>(bytes.size()));
  int merged = 0;
  const auto merge_up_to = [&](int end) {
    google::protobuf::io::CodedInputStream part(data + merged, end - merged);
    if (!message.MergeFromCodedStream(&part) || !part.ConsumedEntireMessage()) refuse_damaged();
  };
  while (std::cmp_less(stream.CurrentPosition(), bytes.size())) {
    const int start = stream.CurrentPosition();
    const uint32_t tag = stream.ReadTag();
    const uint32_t wire_type = tag & 7;
    uint64_t varint = 0;
    if (tag == 0 || ((wire_type == 0 || wire_type == 2) && !stream.ReadVarint64(&varint))) refuse_damaged();
    const uint64_t length = wire_type == 2 ? varint : wire_type == 1 ? 8 : wire_type == 5 ? 4 : 0;
    const int contents = stream.CurrentPosition();
    if (length > bytes.size() - contents || !stream.Skip(static_cast<int>(length))) refuse_damaged();
    if (wire_type != 2 || std::cmp_not_equal(tag >> 3, number)) continue;
    merge_up_to(start);
    merged = stream.CurrentPosition();
    take(bytes.subspan(contents, length));
  }
  merge_up_to(static_cast<int>(bytes.size()));
}

}  // namespace

void read_model(ModelFile& file) {
  file.mapping = std::make_shared<const MappedFile>(file.path);
  const Bytes bytes = file.mapping->bytes();
  if (bytes.empty()) refuse("the file is empty");
  if (std::string_view(reinterpret_cast<const char*>(bytes.data()), bytes.size())
          .starts_with("version https://git-lfs")) {
    refuse("this is a Git LFS pointer, not the model; fetch the model with `git lfs pull`");
  }
  if (bytes.size() > INT_MAX) refuse("protobuf files end at 2 GB; save the model with external data");

  merge_except(bytes, file.proto, onnx::ModelProto::kGraphFieldNumber, [&](Bytes graph_bytes) {
    onnx::GraphProto& graph = *file.proto.mutable_graph();
    merge_except(graph_bytes, graph, onnx::GraphProto::kInitializerFieldNumber, [&](Bytes tensor_bytes) {
      onnx::TensorProto& tensor = *graph.add_initializer();
      merge_except(tensor_bytes, tensor, onnx::TensorProto::kRawDataFieldNumber,
                   [&](Bytes raw) { file.raw_data[&tensor] = raw; });
    });
  });
  if (!file.proto.has_graph()) refuse_damaged();
}

}  // namespace ingot
