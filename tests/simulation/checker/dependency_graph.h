// A directed graph of what must precede what, with a reason for each edge.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

namespace ringcache::simulation {

class DependencyGraph {
 public:
  using Vertex = size_t;

  struct Edge {
    Vertex from;
    Vertex to;
    std::string_view reason;
  };

  explicit DependencyGraph(size_t vertices) : edges_(vertices) {}

  Vertex AddVertex();
  void AddEdge(Vertex from, Vertex to, std::string_view reason) { edges_[from].push_back({from, to, reason}); }

  // The edges of a cycle, in order, or none. It is the shortest through one of its vertices.
  std::vector<Edge> FindCycle() const;

 private:
  std::optional<Vertex> FindVertexOnCycle() const;

  std::vector<std::vector<Edge>> edges_;  // by the vertex that they leave
};

}  // namespace ringcache::simulation
