#include "node/engine/blocking/remembered_answers.h"

#include "common/link/messages.h"

namespace ringcache {
namespace {

constexpr Millis kLargeAnswersKept = std::chrono::minutes(2);

template <class T>
std::string BytesOfNumber(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof(number)};
}

std::string NameOfAnswer(const AnswerId& id) { return BytesOfNumber(id.origin) + BytesOfNumber(id.client); }

// A kAnswer is the ticket, and then the reply if that is small. A large one is in a kLargeAnswer of the same name.
std::optional<std::string_view> FindSmallAnswer(const InternalKeys& keys, const AnswerId& id) {
  const auto answer = keys.Find(InternalKey::kAnswer, NameOfAnswer(id));
  if (!answer || !answer->starts_with(BytesOfNumber(id.ticket))) return std::nullopt;
  return answer->substr(sizeof(id.ticket));
}

}  // namespace

void RememberAnswer(Keyspace& keyspace, const AnswerId& id, std::string_view reply) {
  const InternalKeys keys(keyspace, id.slot);
  const std::string name = NameOfAnswer(id);
  const bool large = reply.size() > link::kSmallAnswer;
  if (large) keys.Put(InternalKey::kLargeAnswer, name, reply, keyspace.now() + kLargeAnswersKept.count());
  keys.Put(InternalKey::kAnswer, name, BytesOfNumber(id.ticket).append(large ? "" : reply),
           keyspace.now() + link::kAnswersKept.count());
}

void ForgetAnswer(Keyspace& keyspace, const AnswerId& id) {
  const InternalKeys keys(keyspace, id.slot);
  if (!FindSmallAnswer(keys, id)) return;
  const std::string name = NameOfAnswer(id);
  keys.Erase(InternalKey::kAnswer, name);
  if (keys.Find(InternalKey::kLargeAnswer, name)) keys.Erase(InternalKey::kLargeAnswer, name);
}

std::optional<std::string_view> RecallAnswer(Keyspace& keyspace, const AnswerId& id) {
  const InternalKeys keys(keyspace, id.slot);
  const auto answer = FindSmallAnswer(keys, id);
  if (!answer || !answer->empty()) return answer;
  return keys.Find(InternalKey::kLargeAnswer, NameOfAnswer(id)).value_or("");
}

}  // namespace ringcache
