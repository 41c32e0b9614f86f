// ONNX Runtime's GroupQueryAttention, in which each sequence has its own length, and its RotaryEmbedding.
#include <algorithm>
#include <cmath>

#include "frontend/foreign_schemas.h"
#include "frontend/operators/attention_builder.h"
#include "frontend/operators/lookup.h"
#include "frontend/operators/normalisation.h"
#include "frontend/operators/number.h"

namespace ingot {
namespace {

using enum ElementType;

// [batch, tokens], counting from `starts`, which is [batch].
Operand positions_from(OnnxNode& node, const Operand& starts, Expr tokens) {
  return node.generate({starts.shape[0], tokens}, kI64, [&](GenerateBuilder& b) {
    const Local start = b.read(starts.value, {b.at[0]});
    return b.apply(Op::kAdd, start, b.index(b.at[1]));
  });
}

// `positions` broadcasts to [batch, tokens], and picks rows of the inputs `first_table` (cosines) and the next (sines).
Operand rotate_by_tables(OnnxNode& node, const Operand& x, const Operand& positions, size_t first_table,
                         bool interleaved) {
  const Operand rows = node.expand(positions, {x.shape[0], x.shape[2]});
  const auto looked_up = [&](const Operand& table) {
    if (table.rank() != 2) refuse("cos_cache and sin_cache must be matrices");
    node.require(less(0, table.shape[0]), "cos_cache and sin_cache must not be empty");
    return node.generate({x.shape[0], x.shape[2], table.shape[1]}, x.type, [&](GenerateBuilder& b) {
      const Expr row = check_from_start({b, b.read(rows.value, {b.at[0], b.at[1]})}, table.shape[0]);
      return b.read(table.value, {row, b.at[2]});
    });
  };
  const Operand cosines = looked_up(node.input(first_table));
  return rotate(node, x, cosines, looked_up(node.input(first_table + 1)), interleaved);
}

Outputs rotary_embedding(OnnxNode& node) {
  const Operand& input = node.input(0);
  const Operand& ids = node.input(1);
  if (input.rank() != 3 && input.rank() != 4) refuse("the input must have 3 or 4 axes");
  if (node.input(2).rank() != 2) refuse("cos_cache must be a matrix");
  if (node.get<double>("scale") != 1) refuse("a scale other than 1 is not supported; scale the caches instead");
  const Expr turned = 2 * node.input(2).shape[1];
  const int64_t declared = node.get<int64_t>("rotary_embedding_dim");
  node.require(less(0, turned), "cos_cache must not be empty");
  const Expr heads = declared != 0 ? node.get<int64_t>("num_heads") : input.shape.back() / turned;
  const Operand x = input.rank() == 4 ? input : split_heads(node, input, heads);
  node.require_equal(turned, declared != 0 ? declared : x.shape[3], "twice the caches' width and the rotated size");
  // A single position is that of the first token.
  const Operand positions = ids.rank() < 2 ? positions_from(node, node.expand(ids, {1}), x.shape[2]) : ids;
  const Operand y = rotate_by_tables(node, x, positions, 2, node.get<int64_t>("interleaved") != 0);
  return {input.rank() == 4 ? y : merge_heads(node, y)};
}

// Sequence b has seqlens_k[b] + 1 tokens, and the new ones are its last. The exception is a prompt, which is known by
// having total_sequence_length new tokens: those start at 0, and may end in padding.
class GroupQueryAttention {
 public:
  explicit GroupQueryAttention(OnnxNode& node) : node_(node) {
    refuse_unsupported_forms();
    split_inputs();
    measure_sequences();
  }

  Outputs run() {
    if (node_.integer("do_rotary", 0) != 0) {
      const Operand positions =
          node_.has_input(kPositions) ? node_.input(kPositions) : positions_from(node_, starts_, tokens());
      const bool interleaved = node_.integer("rotary_interleaved", 0) != 0;
      queries_ = rotate_by_tables(node_, queries_, positions, kCosines, interleaved);
      keys_ = rotate_by_tables(node_, keys_, positions, kCosines, interleaved);
    }
    const Operand keys = updated_cache(kPastKeys, keys_);
    const Operand values = updated_cache(kPastValues, values_);
    const Operand scores = masked(cap_scores(node_, attention_scores(node_, queries_, with_sink_token(keys))));
    return {merge_heads(node_, weigh_values(node_, softmax(node_, scores, {3}), with_sink_token(values))), keys,
            values};
  }

 private:
  enum Input : uint8_t {
    kQuery,
    kKey,
    kValue,
    kPastKeys,
    kPastValues,
    kLastIndices,
    kTotal,
    kCosines,
    kSines,
    kPositions,
    kBias,
    kSinks,
    kFirstUnsupported
  };

  Expr batch() const { return queries_.shape[0]; }
  Expr tokens() const { return queries_.shape[2]; }
  bool has_sink() const { return node_.has_input(kSinks) || node_.integer("smooth_softmax", 0) == 1; }

  void refuse_unsupported_forms() const {
    for (size_t index = kFirstUnsupported; index < node_.inputs.size(); ++index) {
      if (node_.has_input(index)) refuse("inputs after head_sink are not supported; export without that fusion");
    }
    for (const char* attribute : {"qk_output", "sliding_window_cache"}) {
      if (node_.integer(attribute, 0) != 0) refuse("{} is not supported; export without it", attribute);
    }
    if (node_.get<std::string>("k_quant_type") != "NONE" || node_.get<std::string>("v_quant_type") != "NONE") {
      refuse("a quantised cache is not supported; export with a float cache");
    }
    const int64_t window = node_.get<int64_t>("local_window_size");
    if (window == 0 || (window > 0 && node_.get<int64_t>("causal") == 0)) {
      refuse("local_window_size must be -1 or, for causal attention, positive");
    }
  }

  void split_inputs() {
    const Expr heads = node_.get<int64_t>("num_heads");
    const Expr groups = node_.get<int64_t>("kv_num_heads");
    node_.require(less(0, heads) * less(0, groups), "the numbers of heads must be positive");
    if (!node_.has_input(kKey) && !node_.has_input(kValue)) {
      const Operand packed = split_heads(node_, node_.input(kQuery), heads + 2 * groups);
      queries_ = node_.slice(packed, 1, 0, heads);
      keys_ = node_.slice(packed, 1, heads, groups);
      values_ = node_.slice(packed, 1, heads + groups, groups);
      return;
    }
    queries_ = split_heads(node_, node_.input(kQuery), heads);
    keys_ = split_heads(node_, node_.input(kKey), groups);
    values_ = split_heads(node_, node_.input(kValue), groups);
    for (const Operand& x : {keys_, values_}) {
      for (const int axis : {0, 2})
        node_.require_equal(x.shape[axis], queries_.shape[axis], "the inputs' leading axes");
    }
  }

  void measure_sequences() {
    if (node_.has_input(kPastKeys) != node_.has_input(kPastValues)) refuse("past_key and past_value go together");
    if (node_.has_input(kPastKeys) && node_.input(kPastKeys).rank() != 4) refuse("past_key must have 4 axes");
    past_ = node_.has_input(kPastKeys) ? node_.input(kPastKeys).shape[2] : 0;
    node_.require_equal(element_count(node_.input(kTotal).shape), 1, "the count of total_sequence_length and 1");
    node_.require_equal(element_count(node_.input(kLastIndices).shape), batch(),
                        "the count of seqlens_k and the batch");
    const Operand total = node_.cast(node_.reshape(node_.input(kTotal), {}), kI64);
    find_length(total);
    const Expr covered = node_.has_input(kBias) ? min(total_, bias_length()) : total_;

    const Operand last = node_.cast(node_.reshape(node_.input(kLastIndices), {batch()}), kI64);
    ends_ = node_.map({last}, [&](BodyBuilder& b, TensorBuilder::Locals in) { return (Number{b, in[0]} + 1).local; });
    starts_ = node_.map({ends_, total}, [&](BodyBuilder& b, TensorBuilder::Locals in) {
      const Number fresh = whole(b, tokens());
      const Number later = Number{b, in[0]} - fresh;
      return (Number{b, in[1]} == fresh).choose(whole(b, 0), later).local;
    });
    checked_starts_ = node_.map({starts_, ends_, total}, [&](BodyBuilder& b, TensorBuilder::Locals in) {
      const Number end{b, in[1]};
      const Number all{b, in[2]};
      const Number is_valid = (end > 0) & (end <= all) & (all <= whole(b, covered));
      return checked_start(is_valid.choose({b, in[0]}, whole(b, -1)), past_).local;
    });
  }

  // The present cache is as long as the past one or as the total, whichever is more: so it may be a buffer of a fixed
  // length, or grow. A state does not wait for a total that is data, but makes room for the largest that is valid.
  void find_length(const Operand& total) {
    if (const std::optional<Shape> known = node_.known_sizes(total)) {
      total_ = known->front();
    } else if (is_state(kPastKeys) && is_state(kPastValues)) {
      total_ = past_.bounds().low == 0 ? past_ + tokens() : past_;
      is_total_exact_ = false;
    } else {
      total_ = node_.sizes(total, {0, largest_value(past_ + tokens())}, "total_sequence_length must fit the cache")[0];
    }
    length_ = max(past_, total_);
    node_.require(less_equal(tokens(), total_), "total_sequence_length must count the new tokens");
  }

  Expr bias_length() {
    const Operand& bias = node_.input(kBias);
    if (bias.rank() != 4) refuse("attention_bias must have 4 axes");
    if (is_total_exact_) node_.require(less_equal(total_, bias.shape[3]), "attention_bias must cover all keys");
    return bias.shape[3];
  }

  bool is_state(Input past) const {
    if (!node_.has_input(past)) return false;
    const Graph& graph = node_.graph;
    Value value = node_.input(past).value;
    while (graph.is_cast(value)) value = graph.producer(value)->operands[0];
    const auto port = std::ranges::find(graph.inputs, value, &Port::value);
    return port != graph.inputs.end() && node_.state().options.states.contains(port->name);
  }

  Operand updated_cache(Input past, const Operand& fresh) {
    const Shape shape = {batch(), fresh.shape[1], past_, fresh.shape[3]};
    const Operand cache = node_.has_input(past) ? node_.input(past) : node_.filled(0, fresh.type, shape);
    if (cache.rank() != 4) refuse("past_value must have 4 axes");
    for (const int axis : {0, 1, 2, 3})
      node_.require_equal(cache.shape[axis], shape[axis], "the cache's axes and the input's");
    return node_.overwrite({.shift = {2}, .ends_sequences = true}, cache, fresh, checked_starts_, length_);
  }

  // A sink takes a share of the softmax and adds nothing, just as one more token with a value of zero does.
  Operand with_sink_token(const Operand& x) {
    if (!has_sink()) return x;
    return append_tokens(node_, x, node_.filled(0, x.type, {x.shape[0], x.shape[1], 1, x.shape[3]}));
  }

  Local is_visible(GenerateBuilder& b) const {
    const Number key{b, b.index(b.at[3])};
    const Number end{b, b.read(ends_.value, {b.at[0]})};
    if (node_.get<int64_t>("causal") == 0) return (key < end).local;
    const Number start{b, b.read(starts_.value, {b.at[0]})};
    const Number limit = (start + Number{b, b.index(b.at[2] + 1)}).apply(Op::kMin, end);
    const int64_t window = node_.get<int64_t>("local_window_size");
    const Number is_past = key < limit;
    if (window < 0) return is_past.local;
    return is_past.apply(Op::kAnd, (limit - key).apply(Op::kLessEqual, Number{b, b.index(window)})).local;
  }

  Operand masked(const Operand& scores) {
    std::optional<Operand> bias;
    if (node_.has_input(kBias)) {
      const Operand& given = node_.input(kBias);
      bias = node_.expand(given, {batch(), scores.shape[1], tokens(), given.shape[3]});
    }
    const Operand sinks =
        node_.expand(node_.has_input(kSinks) ? node_.input(kSinks) : node_.filled(0, scores.type), {scores.shape[1]});
    return node_.generate(scores.shape, scores.type, [&](GenerateBuilder& b) {
      Local score = b.read(scores.value, b.at);
      if (bias) score = b.apply(Op::kAdd, score, b.read(bias->value, b.at, b.condition(less(b.at[3], bias->shape[3]))));
      const Local hidden = b.number(-INFINITY, b.type(score));
      score = b.select(is_visible(b), score, hidden);
      if (!has_sink()) return score;
      const Local sink = b.read(sinks.value, {b.at[1]});
      return b.select(b.condition(equal(b.at[3], length_)), sink, score);
    });
  }

  OnnxNode& node_;
  Operand queries_;
  Operand keys_;
  Operand values_;
  bool is_total_exact_ = true;
  Expr total_;      // total_sequence_length, or more
  Expr past_;       // the length of the past cache
  Expr length_;     // and of the present one
  Operand starts_;  // for each sequence, the place of its first new token
  Operand ends_;
  Operand checked_starts_;  // which only the writes take, since a check in a mask is made for every score
};

}  // namespace

OperatorTable group_query_attention_operators() {
  return {{"com.microsoft.GroupQueryAttention",
           Foreign{.inputs = "query: T, key?: T, value?: T, past_key?: T, past_value?: T, seqlens_k: int32,"
                             "total_sequence_length: int32, cos_cache?: T, sin_cache?: T, position_ids?: int64,"
                             "attention_bias?: T, head_sink?: T, k_scale?: float, v_scale?: float, q_norm_weight?: T,"
                             "k_norm_weight?: T, query_seqlens?: int32",
                   .attributes = "num_heads: int, kv_num_heads: int, scale?: float, softcap?: float, causal: int = 1,"
                                 "local_window_size: int = -1, do_rotary?: int, rotary_interleaved?: int,"
                                 "smooth_softmax?: int, qk_output?: int, sliding_window_cache?: int,"
                                 "k_quant_type: string = NONE, v_quant_type: string = NONE, kv_cache_bit_width?: int,"
                                 "qk_norm_epsilon?: float, q_norm_epsilon?: float, k_norm_epsilon?: float",
                   .lowering = [](OnnxNode& node) { return GroupQueryAttention(node).run(); }}},
          {"com.microsoft.RotaryEmbedding",
           Foreign{.inputs = "input: T, position_ids: int64, cos_cache: T, sin_cache: T",
                   .attributes = "interleaved: int = 0, num_heads: int = 0, rotary_embedding_dim: int = 0,"
                                 "scale: float = 1, is_packed_batching?: int",
                   .lowering = rotary_embedding}}};
}

}  // namespace ingot
