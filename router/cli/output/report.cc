#include "router/cli/output/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/json/serialize.hpp>
#include <cmath>
#include <cstdio>
#include <system_error>
#include <utility>

#include "common/base/numbers.h"

namespace ringcache {
namespace {

json::object ToJson(const TableRow& row) {
  json::object object;
  for (const Column& column : row) {
    if (!column.name.empty()) object[column.name] = column.shown.value;
  }
  return object;
}

std::string Lay(const Table& table) {
  std::vector<std::string> lines(table.size() + 1);
  std::vector<size_t> owed(lines.size());  // blanks, which are written only if something follows them
  for (size_t i = 0; i < table.front().size(); ++i) {
    const std::string_view heading = table.front()[i].heading;
    if (heading.empty() || std::ranges::all_of(table, [&](const TableRow& row) { return row[i].shown.text == "-"; }))
      continue;
    size_t width = heading.size();
    bool to_right = false;
    for (const TableRow& row : table) {
      width = std::max(width, CountCharacters(row[i].shown.text));
      to_right |= row[i].shown.is_number;
    }
    const auto put = [&](size_t line, std::string_view text, Tone tone) {
      const size_t padding = width - CountCharacters(text);
      lines[line] += std::string(owed[line] + (to_right ? padding : 0), ' ') + Paint(text, tone);
      owed[line] = 2 + (to_right ? 0 : padding);
    };
    put(0, heading, Tone::kStrong);
    for (size_t row = 0; row < table.size(); ++row) put(row + 1, table[row][i].shown.text, table[row][i].shown.tone);
  }
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return text;
}

void WriteOut(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
}

}  // namespace

Shown Shown::Text(std::string_view bytes) {
  const std::string text = Legible(bytes);
  return {json::string(text), text.empty() ? "-" : text};
}

Shown Shown::Numbers(const std::vector<int>& numbers) {
  return {json::array(numbers.begin(), numbers.end()),
          numbers.empty() ? "-" : fmt::format("{}", fmt::join(numbers, ","))};
}

Shown Shown::Id(uint64_t number) { return {number, std::to_string(number)}; }
Shown Shown::Count(uint64_t count) { return {count, CountText(count), true}; }
Shown Shown::Bytes(uint64_t bytes) { return {bytes, BytesText(bytes), true}; }

Shown Shown::Rate(double per_second) {
  const bool is_small = per_second > 0 && per_second < 9.95;
  return {per_second, is_small ? fmt::format("{:.1f}", per_second) : CountText(std::llround(per_second)), true};
}

Shown Shown::Share(double part, double whole) {
  if (whole <= 0) return {.is_number = true};
  return {part / whole, fmt::format("{:.1f}%", 100 * part / whole), true};
}

Table FirstRows(const Ranking& ranking, size_t count) {
  Table table;
  for (auto row = ranking.begin(); row != ranking.end() && table.size() < count; ++row) table.push_back(row->second);
  return table;
}

void Report::Set(std::string_view name, const TableRow& row) { document_[name] = ToJson(row); }

void Report::Say(std::string_view line, Tone tone) {
  if (std::exchange(after_table_, false)) text_ += '\n';
  text_ += Paint(Legible(line), tone) + '\n';
  said_any_ = true;
}

void Report::Tell(std::string_view name, const std::vector<std::string>& sentences, Tone tone) {
  json::array texts;
  for (const std::string& sentence : sentences) {
    Say(sentence, tone);
    texts.push_back(Shown::Text(sentence).value);
  }
  document_[name] = std::move(texts);
}

void Report::Add(std::string_view name, const Table& table, const TableRow& total) {
  json::array rows;
  for (const TableRow& row : table) rows.push_back(ToJson(row));
  document_[name] = std::move(rows);
  if (table.empty()) return;
  Table shown = table;
  if (!total.empty() && table.size() > 1) shown.push_back(total);
  text_ += (std::exchange(said_any_, true) ? "\n" : "") + Lay(shown);
  after_table_ = true;
}

void Report::Flush() {
  if (!as_json_) WriteOut(text_);
  text_.clear();
}

void Report::Print() {
  Flush();
  if (as_json_) WriteOut(json::serialize(std::exchange(document_, {})) + '\n');
}

}  // namespace ringcache
