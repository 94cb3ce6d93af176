/** @file
 *  The version of these headers. The build reads it from here. */
#ifndef CISTERN_VERSION_H
#define CISTERN_VERSION_H

/** The first number of the release. */
#define CISTERN_VERSION_MAJOR 2
/** The second number of the release. */
#define CISTERN_VERSION_MINOR 0
/** The third number of the release. */
#define CISTERN_VERSION_PATCH 0

#endif
