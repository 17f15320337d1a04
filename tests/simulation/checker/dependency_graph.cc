#include "tests/simulation/checker/dependency_graph.h"

#include <algorithm>
#include <cstdint>
#include <queue>
#include <utility>

namespace ringcache::simulation {

DependencyGraph::Vertex DependencyGraph::AddVertex() {
  edges_.emplace_back();
  return edges_.size() - 1;
}

// A depth-first search. It does not recurse, since a path can be as long as the history and a fiber's stack is small.
std::optional<DependencyGraph::Vertex> DependencyGraph::FindVertexOnCycle() const {
  enum class State : uint8_t { kUnseen, kOnPath, kFinished };
  std::vector<State> states(edges_.size(), State::kUnseen);
  std::vector<std::pair<Vertex, size_t>> path;  // each vertex with the number of its edges that have been followed
  for (Vertex root = 0; root < edges_.size(); ++root) {
    if (states[root] == State::kUnseen) path.emplace_back(root, 0);
    while (!path.empty()) {
      auto& [vertex, followed] = path.back();
      if (followed == edges_[vertex].size()) {
        states[vertex] = State::kFinished;
        path.pop_back();
        continue;
      }
      states[vertex] = State::kOnPath;
      const Vertex next = edges_[vertex][followed++].to;
      if (states[next] == State::kOnPath) return next;
      if (states[next] == State::kUnseen) path.emplace_back(next, 0);
    }
  }
  return std::nullopt;
}

std::vector<DependencyGraph::Edge> DependencyGraph::FindCycle() const {
  const std::optional<Vertex> start = FindVertexOnCycle();
  if (!start) return {};
  std::vector<const Edge*> reached_by(edges_.size());
  std::queue<Vertex> frontier;
  for (frontier.push(*start); reached_by[*start] == nullptr; frontier.pop()) {
    for (const Edge& edge : edges_[frontier.front()]) {
      if (reached_by[edge.to] != nullptr) continue;
      reached_by[edge.to] = &edge;
      frontier.push(edge.to);
    }
  }
  std::vector<Edge> cycle = {*reached_by[*start]};
  while (cycle.back().from != *start) cycle.push_back(*reached_by[cycle.back().from]);
  std::ranges::reverse(cycle);
  return cycle;
}

}  // namespace ringcache::simulation
