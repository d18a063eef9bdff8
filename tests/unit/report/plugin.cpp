// A module that is unloaded before its frame is named.
extern "C" [[gnu::visibility("default")]] void CallFromPlugin(void (*function)()) { function(); }
