/** @file
 *  The version of these headers. The build reads it from here. */
#ifndef CISTERN_VERSION_H
#define CISTERN_VERSION_H

#define CISTERN_VERSION_MAJOR 1
#define CISTERN_VERSION_MINOR 1
#define CISTERN_VERSION_PATCH 0

#endif
