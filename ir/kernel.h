// A kernel: a skeleton with its sizes, bodies and schedule.
#pragma once

#include <set>
#include <string>
#include <variant>
#include <vector>

#include "ir/graph.h"
#include "ir/target.h"

namespace ingot {

// A body that handles `width` neighbouring elements: its innermost variable is the first of them, divided by the
// width, and the variable `lane` tells them apart.
struct VectorBody {
  Body body;
  int width = 1;

  Expr lane() const { return Expr::index("lane", width); }
  // The variable `name` for an axis of `extent` elements.
  Expr variable(std::string name, Expr extent) const { return Expr::index(std::move(name), extent / width); }
  bool operator==(const VectorBody&) const = default;
};

// Variable: `item`. The last `count % width` elements are left to `tail`, whose variable is `element`.
struct PointwiseSkeleton {
  // For a tensor whose neighbouring elements are `line_items` items apart: a warp takes items from several lines.
  struct Transposition {
    Expr line_items;
    int lanes_along = 2;  // in one line
    bool operator==(const Transposition&) const = default;
  };

  Expr count;
  VectorBody main;
  Body tail;
  std::optional<Transposition> transposition;
  bool operator==(const PointwiseSkeleton&) const = default;
};

// Variables: `row` and `item`. The body may reduce over its row several times.
struct RowSkeleton {
  Expr rows;
  Expr columns;
  VectorBody body;
  bool interleaved = false;  // neighbouring threads take neighbouring rows, as suits rows that are neighbours in memory
  int threads_per_row = 32;
  int rows_per_block = 4;
  int resident_items = 0;  // vectors that each thread keeps in registers; with 0, each sweep reads the row again
  bool operator==(const RowSkeleton&) const = default;
};

// Variables: `row` and `column`; the epilogue has `row` and `item`.
struct PrefixSkeleton {
  Expr rows;
  Expr columns;
  Op combiner = Op::kAdd;
  Body input;
  VectorBody epilogue;
  bool operator==(const PrefixSkeleton&) const = default;
};

// Variables: `row` and `column`; the epilogue has `row` and `item`, and its argument is a column.
struct SortSkeleton {
  Expr rows;
  Expr columns;
  Body key;
  VectorBody epilogue;
  int slots = 2;  // of a row in shared memory: a power of two
  int rows_per_block = 1;
  bool operator==(const SortSkeleton&) const = default;
};
inline constexpr int kLongestSortedRow = 2048;

// Variable: `element`. It updates parameter `target`, of `size` elements, in place.
struct ScatterSkeleton {
  Expr count;
  Expr size;
  Op combiner = Op::kAdd;
  Body offset;
  Body value;
  int target = 0;
  bool operator==(const ScatterSkeleton&) const = default;
};

// A RowOperand's offset as `start + batch * batch_stride + row * row_stride`, which TMA needs.
struct OperandStrides {
  Expr start;
  Expr batch_stride;  // always 0, or never
  Expr row_stride;
  bool operator==(const OperandStrides&) const = default;
};

// An operand that asynchronous copies can read: each row is contiguous and starts on a 16-byte boundary.
struct RowOperand {
  int parameter = 0;
  Expr offset;           // of a row's first element, over `batch` and `row`
  bool rounded = false;  // already holds tf32 values
  // Set if rows are gathered. The offset is then that of 16 bytes, by `chunk`, which are zeros unless all these hold.
  std::optional<std::vector<Expr>> inside;
  std::optional<OperandStrides> strides;  // set if TMA reads it
  bool operator==(const RowOperand&) const = default;
};

struct GemmTile {
  int rows = 0;
  int columns = 0;
  int depth_bytes = 0;  // of K in one pipeline stage
  int warp_rows = 0;    // warps along M
  int warp_columns = 0;
  int stages = 0;
  int splits = 1;  // blocks that divide the depth of one tile
  bool operator==(const GemmTile&) const = default;
};

// For a few rows: B goes straight to registers, and a block's warps divide the depth.
struct SkinnyTile {
  int rows = 0;
  int columns = 0;
  bool operator==(const SkinnyTile&) const = default;
};

// For TMA and wgmma. A stage is 128 bytes of K.
struct WarpgroupTile {
  int rows = 0;  // 64 for each warpgroup
  int columns = 0;
  int stages = 0;
  int teams = 1;    // with 2, one finishes its tile while the other multiplies the next
  int cluster = 1;  // blocks, one above the other, that share B
  int splits = 1;
  bool operator==(const WarpgroupTile&) const = default;
};

using PortableTile = std::variant<GemmTile, SkinnyTile>;

// As --tile spells them.
std::string name_of(const PortableTile& tile);
std::string name_of(const WarpgroupTile& tile);

struct GemmSchedule {
  int64_t most_rows = 0;
  PortableTile portable;
  std::optional<WarpgroupTile> hopper;  // runs in its place on sm_90a
  bool operator==(const GemmSchedule&) const = default;
};

// Where the blocks that divide one sum meet, unless they are a cluster.
struct SplitStorage {
  int64_t tickets = 0;  // one for each tile
  int64_t sums = 0;
  int parameter = 0;  // that holds the sums
  bool operator==(const SplitStorage&) const = default;
};

// Channels-last images, as cuDNN and TMA take them. Each pair is for the height and the width.
struct ImageWindows {
  using Pair = std::array<int64_t, 2>;

  Expr images;
  int64_t channels = 0;
  Pair image, window, strides, dilations, padding;
  bool operator==(const ImageWindows&) const = default;
};

// An epilogue's one result, if it is 16-bit matrices that TMA can store.
struct BoxedResult {
  int parameter = 0;
  OperandStrides strides;
  VectorBody pair;  // the epilogue at width 2, as wgmma holds its sums. It stores nothing, and has a result
  bool operator==(const BoxedResult&) const = default;
};

// What cuBLASLt can do with its sums, by parameters: output = relu(sums + bias + addend).
struct LibraryEpilogue {
  int output = 0;
  std::optional<int> bias;
  std::optional<int> addend;
  bool has_relu = false;
  bool operator==(const LibraryEpilogue&) const = default;
};

// Runs in a schedule's place, unless the library declines.
struct LibraryCall {
  Interval rows;
  Interval capabilities;  // of the chips that make it
  int choice = 0;         // among the algorithms that the library suggests
  OperandStrides a;
  OperandStrides b;
  std::optional<ImageWindows> windows;      // with these it is cuDNN's, and else cuBLASLt's
  std::optional<LibraryEpilogue> epilogue;  // without it, the sums are stored, and a kernel finishes them

  std::string_view library() const { return windows ? "cudnn" : "cublas"; }
  bool operator==(const LibraryCall&) const = default;
};
inline constexpr int64_t kLibraryWorkspaceBytes = 32 << 20;  // at the start of the split storage

// The epilogue's variables are `batch`, `row` and `item`, and its arguments are `ways` neighbouring sums.
struct GemmSkeleton {
  Expr batches;
  Expr rows;
  Expr columns;  // of sums
  Expr depth;
  Precision precision = Precision::kStrict;
  RowOperand a;
  RowOperand b;
  VectorBody epilogue;
  int ways = 1;
  std::optional<ImageWindows> windows;  // set if TMA reads A as these
  std::optional<BoxedResult> boxed_result;
  std::vector<GemmSchedule> schedules;  // the host takes the first that has rows enough
  std::vector<LibraryCall> library_calls;
  std::optional<SplitStorage> split_storage;
  bool operator==(const GemmSkeleton&) const = default;
};

inline constexpr int kMostGemvRows = 4;             // as in gemv.cuh
inline constexpr int kMostTensorCoreGemvRows = 32;  // as in gemv_tensor_cores.cuh

// Products of the same few rows by weights. Each block first runs the prologue, if there is one, and
// keeps what that stores, the rows, in shared memory.
struct GemvSkeleton {
  struct Product {
    Expr columns;  // of results, each from `ways` sums
    int ways = 1;
    int columns_each = 1;  // of a warp
    VectorBody weights;    // its variables are `column`, `way` and `item`, and its result is an f32
    VectorBody epilogue;   // as a GEMM's, of width 1
    bool operator==(const Product&) const = default;
  };

  Expr rows;
  Expr depth;
  RowOperand a;
  std::optional<RowSkeleton> prologue;
  std::vector<Product> products;
  // For more rows, of 16 bits, which a GEMM could only multiply by weights that are decoded in memory. It has no
  // prologue: each block would read more for that than of the weights.
  bool on_tensor_cores = false;

  int most_rows() const { return on_tensor_cores ? kMostTensorCoreGemvRows : kMostGemvRows; }
  bool operator==(const GemvSkeleton&) const = default;
};

// Outside the keys from `first` to before `end`, no score is above `hidden_score`. Their variables are `batch` and
// `row`.
struct KeyWindow {
  Body first;
  Body end;
  double hidden_score = 0;

  // Otherwise neither depends on `batch`, or falls as `row` rises.
  bool follows_data() const { return first.has(Op::kLoad) || end.has(Op::kLoad); }
  bool operator==(const KeyWindow&) const = default;
};

struct AttentionTile {
  int warps = 4;  // each takes 16 rows
  int keys = 64;
  int resident_blocks = 2;  // on a multiprocessor. Left to itself, ptxas aims for more, and spills
  bool operator==(const AttentionTile&) const = default;
};

// A smaller tile, for sizes at which the usual one would leave multiprocessors idle.
struct AttentionVariant {
  Expr condition;
  AttentionTile tile;
  bool uses_wgmma = false;
  bool operator==(const AttentionVariant&) const = default;
};

// For one query, as in a decoder's step: blocks divide the keys, and each takes several heads that share them.
struct KeySplit {
  int heads = 1;
  int most_blocks = 0;
  SplitStorage storage;
  bool keeps_to_window = false;  // a causal one leaves out nothing here
  bool operator==(const KeySplit&) const = default;
};

// The score's variables are `batch`, `row` and `key`; the epilogue is as a GEMM's.
struct AttentionSkeleton {
  Expr batches;
  Expr rows;
  Expr keys;
  int depth = 0;    // of Q and K
  int columns = 0;  // of V
  Precision precision = Precision::kStrict;
  RowOperand q;
  RowOperand k;
  RowOperand v;
  Body score;
  bool zero_undefined_rows = false;
  VectorBody epilogue;
  AttentionTile tile;
  std::optional<AttentionTile> hopper;     // with wgmma, which runs in its place on sm_90a
  std::vector<AttentionVariant> variants;  // the first that can run does so in their place
  std::optional<KeyWindow> window;
  std::optional<KeySplit> single_row;  // runs in their place if there is one row
  bool operator==(const AttentionSkeleton&) const = default;
};

using Skeleton = std::variant<PointwiseSkeleton, RowSkeleton, PrefixSkeleton, SortSkeleton, ScatterSkeleton,
                              GemmSkeleton, GemvSkeleton, AttentionSkeleton>;

struct Parameter {
  ElementType type = ElementType::kF32;
  bool written = false;
  bool is_weight = false;  // so it may be read before earlier kernels have ended
  bool operator==(const Parameter&) const = default;
};

// A schedule that was the fastest in trials.
struct Winner {
  std::string architecture;
  Interval rows;
  std::string schedule;
  std::string device;
  bool is_simulated = false;
};

struct Tuning {
  std::string key;              // of the kernel's problem in tuning records
  std::vector<Winner> winners;  // later ones overrule earlier ones
};

struct Kernel {
  std::string name;  // a C identifier, unique in the program
  std::vector<Parameter> parameters;
  Skeleton skeleton;
  bool wide_indices = false;  // some index needs more than 32 bits
  Tuning tuning;

  std::string_view kind() const;  // as in report.json
  bool uses_tensor_cores() const;
  bool uses_wgmma() const;  // on sm_90a, at some sizes
  int64_t tickets() const;  // counters that it takes from the context
  bool has_checks() const;  // it can meet an index out of range, so it takes a flag to report that in
  std::vector<const Body*> bodies() const;
  Shape expressions() const;  // its sizes and indices
  std::set<std::string_view> libraries() const;
  std::optional<SplitStorage> scratch() const;
};

}  // namespace ingot
