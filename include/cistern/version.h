/** @file
 *  The version of these headers. The build reads it from here. */
#ifndef CISTERN_VERSION_H
#define CISTERN_VERSION_H

#define CISTERN_VERSION_MAJOR 2
#define CISTERN_VERSION_MINOR 0
#define CISTERN_VERSION_PATCH 0

#endif
