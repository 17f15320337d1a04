#include "tests/simulation/checker/serializability.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "tests/simulation/checker/dependency_graph.h"

namespace ringcache::simulation {
namespace {

// The graph's first vertices are the operations, by their index in the history.
using Vertex = DependencyGraph::Vertex;

void AddListEdges(const History& history, const std::string& key, const std::vector<std::string>& values,
                  DependencyGraph& graph) {
  // A place is the length of the list once it has the value.
  std::unordered_map<std::string_view, size_t> places{{"", 0}};
  for (size_t i = 0; i < values.size(); ++i) places.emplace(values[i], i + 1);
  std::vector<std::optional<Vertex>> writers(values.size() + 2);  // by place
  std::vector<std::pair<Vertex, size_t>> reads;
  for (Vertex operation = 0; operation < history.size(); ++operation) {
    for (const Step& step : history[operation].steps) {
      const auto place = step.key == key ? places.find(step.value) : places.end();
      if (place == places.end()) continue;
      if (step.kind == Step::Kind::kAppend) {
        writers[place->second] = operation;
      } else if (history[operation].attempt.done()) {
        reads.emplace_back(operation, place->second);
      }
    }
  }
  const auto add = [&](std::optional<Vertex> from, std::optional<Vertex> to, std::string_view reason) {
    if (from && to && from != to) graph.AddEdge(*from, *to, reason);
  };
  for (size_t place = 1; place < values.size(); ++place) add(writers[place], writers[place + 1], "appended before");
  for (const auto& [reader, place] : reads) {
    add(writers[place], reader, "was read by");
    add(reader, writers[place + 1], "did not see");
  }
}

// An edge for each pair would be too many. So each reply gets a vertex for its moment, and those form a chain.
void AddRealTimeEdges(const History& history, DependencyGraph& graph) {
  constexpr std::string_view kReason = "was answered before the start of";
  std::vector<std::pair<std::chrono::nanoseconds, Vertex>> replies;
  for (Vertex operation = 0; operation < history.size(); ++operation) {
    if (history[operation].attempt.done()) replies.emplace_back(history[operation].attempt.ended, operation);
  }
  std::ranges::sort(replies);
  std::vector<Vertex> moments;
  for (const auto& [time, operation] : replies) {
    const Vertex moment = graph.AddVertex();
    graph.AddEdge(operation, moment, kReason);
    if (!moments.empty()) graph.AddEdge(moments.back(), moment, kReason);
    moments.push_back(moment);
  }
  for (Vertex operation = 0; operation < history.size(); ++operation) {
    const auto earlier = std::ranges::lower_bound(replies, std::pair(history[operation].attempt.began, Vertex{0}));
    if (earlier != replies.begin()) graph.AddEdge(moments[earlier - replies.begin() - 1], operation, kReason);
  }
}

std::string DescribeCycle(const History& history, const std::vector<DependencyGraph::Edge>& cycle) {
  std::string text;
  for (const DependencyGraph::Edge& edge : cycle) {
    if (edge.from >= history.size()) continue;
    for (const Step& step : history[edge.from].steps) text += Describe(history[edge.from].attempt, step);
    text += fmt::format(" {} ", edge.reason);
  }
  return text + "the first of these";
}

}  // namespace

std::vector<Violation> CheckStrictSerializability(const History& history, const Lists& lists) {
  std::vector<Violation> found = CheckAppends(history, lists);
  DependencyGraph graph(history.size());
  for (const auto& [key, values] : lists) AddListEdges(history, key, values, graph);
  AddRealTimeEdges(history, graph);
  if (const auto cycle = graph.FindCycle(); !cycle.empty()) found.push_back({kCycle, DescribeCycle(history, cycle)});
  return found;
}

}  // namespace ringcache::simulation
