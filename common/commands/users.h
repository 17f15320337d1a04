// All ACL users, and the text in which they are stored among the settings:
//
//   format 1
//   file DIGEST             of the users that were last read from or written to the ACL file; "-" if none
//   SERIAL user NAME RULES  for each user, as in ACL LIST
//
// A backslash and each byte past ASCII are written as a backslash and two hexadecimal digits. Passwords are only there
// as their SHA-256.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "common/cluster/settings.h"
#include "common/commands/user.h"

namespace ringcache {

inline constexpr std::string_view kDefaultUser = "default";

// The limit on the stored text of all users together, since every change of the cluster map writes it again.
inline constexpr size_t kMaxUsersBytes = 256 << 10;

class Users {
 public:
  using ByName = std::map<std::string, User, std::less<>>;

  // Only the default user, who needs no password and may do everything.
  Users();

  // As they were stored. Throws if the text cannot be read.
  static Users StoredIn(const SettingTexts& texts);

  // The users that clients authenticate as: `requirepass`, if it is set, is the default user's one password.
  static Users InForce(const Settings& settings);

  // Throws if they are too many.
  void StoreIn(SettingTexts& texts) const;

  const ByName& all() const { return users_; }
  const User* Find(std::string_view name) const;
  const User& default_user() const { return *Find(kDefaultUser); }

  // Whether a new connection is the default user without AUTH.
  bool open() const { return default_user().enabled && !default_user().needs_password; }

  // Adds a user, or replaces the one of that name, whose connections then stay.
  void Put(User user);
  bool Remove(std::string_view name) { return name != kDefaultUser && users_.erase(std::string(name)) != 0; }

  // Replaces all users by these. If they lack the default user, it stays as it is.
  void Replace(const ByName& users);

  // An empty digest means that it needs none.
  void SetDefaultPassword(const std::string& digest);

  std::string file_digest = "-";

 private:
  static Users Decode(std::string_view text);

  ByName users_;
};

}  // namespace ringcache
