/** @file
 *  The macro that marks what the shared library exports. */
#ifndef CISTERN_EXPORT_H
#define CISTERN_EXPORT_H

/** Makes a name visible outside the library that defines it. */
#define CISTERN_API __attribute__((visibility("default")))

#endif
