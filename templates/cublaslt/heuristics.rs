//! Choosing algorithms for a product.

use super::{Handle, MatmulDesc, MatmulPreference, MatrixLayout, attribute, library, sys};
use crate::{Error, Result, support};

impl Handle {
    /// Up to `count` algorithms for `D = alpha × A × B + beta × C`, with the one that should be fastest first.
    ///
    /// `layouts` are those of A, B, C and D. The search mode `CUBLASLT_SEARCH_LIMITED_BY_ALGO_ID` reads algorithms from
    /// the caller, so it needs the unsafe [`matmul_algo_get_heuristic`](library::matmul_algo_get_heuristic).
    #[doc(alias = "cublasLtMatmulAlgoGetHeuristic")]
    pub fn matmul_algo_get_heuristic(
        &self,
        product: &MatmulDesc,
        layouts: [&MatrixLayout; 4],
        preference: &MatmulPreference,
        count: u16,
    ) -> Result<Vec<sys::cublasLtMatmulHeuristicResult_t>> {
        if preference.get(attribute::MATMUL_PREF_SEARCH_MODE)? != sys::CUBLASLT_SEARCH_BEST_FIT {
            let reason = "the search mode must be CUBLASLT_SEARCH_BEST_FIT";
            return Err(Error::rejected("cublasLtMatmulAlgoGetHeuristic", reason));
        }
        let (handle, [a, b, c, d]) = (self.as_raw(), layouts.map(MatrixLayout::as_raw));
        let mut results = vec![sys::cublasLtMatmulHeuristicResult_t::default(); count.into()];
        // SAFETY: the objects are live, and in this search mode the library only writes the results.
        let found = unsafe {
            library::matmul_algo_get_heuristic(handle, product.as_raw(), a, b, c, d, preference.as_raw(), &mut results)
        }?;
        Ok(support::truncated(results, found))
    }
}
