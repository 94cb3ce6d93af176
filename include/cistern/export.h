/** @file
 *  The macro that marks what the shared library exports. */
#ifndef CISTERN_EXPORT_H
#define CISTERN_EXPORT_H

#define CISTERN_API __attribute__((visibility("default")))

#endif
