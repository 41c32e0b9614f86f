// Finds the inputs and outputs that are one tensor, as one run leaves it for the next.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"

namespace ingot {

// --state
struct StateRequest {
  bool finds_pairs = false;
  std::vector<std::pair<std::string, std::string>> named;  // an input's name and an output's

  bool empty() const { return !finds_pairs && named.empty(); }
};

// By their positions among the graph's ports.
struct StatePair {
  size_t input;
  size_t output;
};

// Whether data decides how long an overwritten tensor becomes. If that is a state, the importer should be told.
bool waits_for_cache_length(const Graph& graph);

// In the order of the inputs. Refuses if there is none.
std::vector<StatePair> find_state_pairs(const Graph& graph, const StateRequest& request);

}  // namespace ingot
