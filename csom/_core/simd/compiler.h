/* The few things that GCC, Clang and MSVC spell differently. */
#ifndef CSOM_COMPILER_H
#define CSOM_COMPILER_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__x86_64__) || defined(_M_X64)
#define CSOM_X86
#elif defined(__aarch64__) || defined(_M_ARM64)
#define CSOM_ARM
#endif

#ifdef _MSC_VER
#include <intrin.h>
#define INLINE static __forceinline
#define UNROLL
#ifdef CSOM_X86
#define PREFETCH(address) _mm_prefetch((const char *)(address), _MM_HINT_T1)
#else
#define PREFETCH(address) ((void)(address))
#endif
#define BEGIN_TARGET(features)
#define END_TARGET
INLINE int lowest_bit(unsigned bits) {
    unsigned long position;
    _BitScanForward(&position, bits);
    return (int)position;
}
#else
#define PRAGMA(text) _Pragma(#text)
#define INLINE static inline __attribute__((always_inline))
/* Into the second-level cache, which can wait for many more lines at once than the first. */
#define PREFETCH(address) __builtin_prefetch(address, 0, 2)
#define lowest_bit __builtin_ctz
#ifdef __clang__
#define UNROLL PRAGMA(unroll)
#define BEGIN_TARGET(features) \
    PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define END_TARGET PRAGMA(clang attribute pop)
#else
#define UNROLL PRAGMA(GCC unroll 16)
#define BEGIN_TARGET(features) PRAGMA(GCC target(features))
#define END_TARGET
#endif
#endif

#endif
