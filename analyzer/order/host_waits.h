// Which copies and fills make the host wait. tests/order/ holds this to a recording from a GPU.
#pragma once

#include "analyzer/checks/transfer.h"
#include "analyzer/order/work.h"

namespace cudacheck::order {

// Where the documentation says that a call may wait, it does here: a false alarm is worse than a
// miss.
HostWaits HostWaitsFor(const Copy& copy, const Place& destination, const Place& source,
                       bool is_synchronous);
HostWaits HostWaitsForFill(const Place& destination, bool is_synchronous);

// Whether the driver has a thread of the host move the bytes.
bool IsDoneByHost(const Copy& copy, const Place& destination, const Place& source);

}  // namespace cudacheck::order
