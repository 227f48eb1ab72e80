/** @file
 * Compiler glue shared by the public headers.
 */
#ifndef ROUSE_API_H
#define ROUSE_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** @def ROUSE_API
 * Marks a function that the shared library exports. */
#if defined(ROUSE_SHARED) && defined(_WIN32) && defined(ROUSE_BUILDING)
#define ROUSE_API __declspec(dllexport)
#elif defined(ROUSE_SHARED) && defined(_WIN32)
#define ROUSE_API __declspec(dllimport)
#elif defined(ROUSE_SHARED) && defined(__GNUC__)
#define ROUSE_API __attribute__((visibility("default")))
#else
#define ROUSE_API
#endif

/** @def ROUSE_MUST_USE
 * Marks a status that must not be dropped. */
#if defined(__GNUC__) || defined(__clang__)
#define ROUSE_MUST_USE __attribute__((warn_unused_result))
#elif defined(_MSC_VER)
#include <sal.h>
#define ROUSE_MUST_USE _Check_return_
#else
#define ROUSE_MUST_USE
#endif

/** @def ROUSE_PRINTF
 * Has the compiler check a printf format against its arguments. */
#if defined(__MINGW32__) && !defined(__clang__)
#define ROUSE_PRINTF(text, first) __attribute__((format(gnu_printf, text, first)))
#elif defined(__GNUC__) || defined(__clang__)
#define ROUSE_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define ROUSE_PRINTF(text, first)
#endif

/** @def ROUSE_BEGIN_DECLS
 * Opens C linkage for C++. */
/** @def ROUSE_END_DECLS
 * Closes C linkage for C++. */
#ifdef __cplusplus
#define ROUSE_BEGIN_DECLS extern "C" {
#define ROUSE_END_DECLS }
#else
#define ROUSE_BEGIN_DECLS
#define ROUSE_END_DECLS
#endif

#endif
