// What a subcommand has to say. It is put together once, and printed either for people or as one line of JSON.
// Any bytes may go in: they are made legible here.
#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "router/cli/output/terminal.h"

namespace ringcache {

namespace json = boost::json;

// A value, and how people are shown it. By default it is null, and shown as a dash.
struct Shown {
  json::value value;
  std::string text = "-";
  bool is_number = false;  // so its column is aligned to the right
  Tone tone = Tone::kPlain;

  static Shown Text(std::string_view bytes);
  static Shown Id(uint64_t number);
  static Shown Numbers(const std::vector<int>& numbers);
  static Shown Count(uint64_t count);
  static Shown Bytes(uint64_t bytes);
  static Shown Rate(double per_second);
  static Shown Share(double part, double whole);  // a fraction in JSON; null if there is no whole

  Shown In(Tone other) const { return {value, text, is_number, other}; }
  Shown If(bool known) const { return known ? *this : Shown{.is_number = is_number}; }
};

struct Column {
  std::string_view name;     // in JSON; empty to leave it out
  std::string_view heading;  // for people; empty to leave it out
  Shown shown;
};

// All the rows of a table have the same columns.
using TableRow = std::vector<Column>;
using Table = std::vector<TableRow>;

// Rows that are sorted by a number, the highest first.
using Ranking = std::multimap<double, TableRow, std::greater<>>;
Table FirstRows(const Ranking& ranking, size_t count);

class Report {
 public:
  explicit Report(bool as_json) : as_json_(as_json) {}

  // Only in JSON.
  void Set(std::string_view name, json::value value) { document_[name] = std::move(value); }
  void Set(std::string_view name, const TableRow& row);

  // Only for people.
  void Say(std::string_view line, Tone tone = Tone::kPlain);

  // Lines for people, and an array in JSON.
  void Tell(std::string_view name, const std::vector<std::string>& sentences, Tone tone = Tone::kPlain);

  // People are not shown a column that has only dashes, nor a table with no rows. `total` is a last row for them.
  void Add(std::string_view name, const Table& table, const TableRow& total = {});

  // Prints what there is for people so far. JSON waits for Print.
  void Flush();
  void Print();

  const std::string& text() const { return text_; }

 private:
  bool as_json_;
  bool after_table_ = false;
  bool said_any_ = false;
  json::object document_;
  std::string text_;
};

}  // namespace ringcache
