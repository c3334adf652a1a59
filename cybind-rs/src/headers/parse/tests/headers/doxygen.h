/** @file
 * About the file, not about `first`.
 */
int first(void);

#define API

/**
 * \brief Copies \p count bytes, as ::first does.
 *
 *     Indented, with <angles>, [brackets] and `a[0]`. See https://example.org/a_b.
 * \param[out] to - Where they go
 * \param count How many,
 *        at most
 * \return \b Zero on success.
 * \code
 *   copy(buffer, 4);
 * \endcode
 * ```
 * not_rust();
 */
API
int copy(void *to, int count);

/// A point,
/// in two lines.
typedef struct point_st {
    int x; ///< Across.
    /** Down. */
    int y;
    int z; /* Not for readers. */
} point;

/*! On one line. */
enum side { LEFT,
    RIGHT /**< The other. */
};

/** Before. */
#define BEFORE 1
#define AFTER 2 //!< After.
