// Rust's standard library imports this from Windows 10. Wine 8.0 does not have it.
#include <windows.h>
// This needs windows.h first.
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(BYTE *bytes, SIZE_T count) {
    return RtlGenRandom(bytes, (ULONG)count);
}
