// Copies a live Redis server into a temporary RDB file.
#pragma once

#include "router/cli/transfer/import_source.h"
#include "router/cli/transfer/transfer.h"

namespace ringcache {

// Asks for a snapshot, as a replica does. If the server gives none, as hosted ones often do not, reads key by key.
void CopyLiveServer(RespConnection& redis, ImportSource& source);

}  // namespace ringcache
