// On a full disk, ITK's writers variously throw, abort, exit, corrupt the heap or notice nothing.
// So each runs in a process of its own, and reads back what it wrote.
#pragma once

#include <functional>

enum class Written { WHOLE, INCOMPLETE, MISPLACED };

// What `write` returns in a silent child process, or INCOMPLETE if it ends in any other way. No
// other thread may be opening the device or reading a file meanwhile.
Written write_apart(const std::function<Written()> &write);
// The same for a `write` that returns whether its file is whole. It throws if not.
void require_written_apart(const std::function<bool()> &write);
