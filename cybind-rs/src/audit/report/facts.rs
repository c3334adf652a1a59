//! The sentences on what a target needs and holds, which follow its verdict.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::audit::outcome::{CodeKind, Fit, Floor, Target, quoted_list, span};

pub fn sentences(target: &Target) -> Vec<String> {
    let driver = target.fit.oldest_driver.iter().map(|number| format!("Needs driver {number} or later"));
    driver.chain(gpus(&target.fit)).chain(needs(&target.needs)).chain(installed(target)).collect()
}

/// "Has machine code for GPUs 8.0, 8.6. Has PTX for 9.0, which needs driver 570.26 or later"
fn gpus(fit: &Fit) -> Vec<String> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for gpu in &fit.gpus {
        let driver = gpu.oldest_driver.as_deref().filter(|_| gpu.is_held_back_by_code);
        groups.entry((gpu.partial, gpu.code, gpu.is_held_back_by_code, driver)).or_default().push(gpu.gpu);
    }
    let sentences = groups.into_iter().map(|((is_partial, code, is_held_back, driver), gpus)| {
        let code = if code == CodeKind::Ptx { "PTX" } else { "machine code" };
        let share = if is_partial { "only some kernels' " } else { "" };
        let condition = match driver {
            Some(number) => format!(", which needs driver {number} or later there"),
            None if is_held_back => ", which needs a driver after every known one".to_owned(),
            None => String::new(),
        };
        format!("Has {share}{code} for GPU {}{condition}", gpus.iter().join(", "))
    });
    sentences.collect()
}

/// "Needs CUDA 12.4 or later: `driver` 12.4 (for `cuFuncGetParamInfo`), `nvrtc` 11.8", for each product.
fn needs(floors: &[Floor]) -> Vec<String> {
    let mut by_product: BTreeMap<&str, Vec<&Floor>> = BTreeMap::new();
    floors.iter().for_each(|floor| by_product.entry(&floor.product).or_default().push(floor));
    let cause = |floor: &Floor| match &floor.through {
        Some(user) => format!(" (for `{user}`)"),
        None if floor.functions.is_empty() => String::new(),
        None => format!(" (for {})", quoted_list(&floor.functions, 1)),
    };
    let sentences = by_product.into_iter().filter_map(|(product, floors)| {
        let start = format!("Needs {product} {} or later", floors.iter().map(|floor| floor.release).max()?);
        let parts = floors.iter().map(|it| format!("`{}` {}{}", it.library, it.release, cause(it)));
        Some(match floors.as_slice() {
            [only] if only.library == product => start + &cause(only),
            _ => format!("{start}: {}", parts.format(", ")),
        })
    });
    let is_oldest_known = !floors.is_empty() && floors.iter().all(|floor| floor.oldest_known);
    sentences
        .chain(
            is_oldest_known.then(|| "No older release is known here, so an older one may also do".to_owned()),
        )
        .collect()
}

fn installed(target: &Target) -> Option<String> {
    const MOST_SHOWN: usize = 30;
    let parts = target.installed.iter().take(MOST_SHOWN).map(|it| {
        let releases = span(&it.product, &it.releases);
        match &it.version {
            Some(version) if releases.is_empty() => format!("`{}` {version} (not known)", it.library),
            Some(version) if it.product == it.library => format!("`{}` {version}", it.library),
            Some(version) => format!("`{}` {version} ({releases})", it.library),
            None if releases.is_empty() => format!("`{}` (not known)", it.library),
            None => format!("`{}` ({releases}, by its symbols)", it.library),
        }
    });
    let more = (target.installed.len() > MOST_SHOWN)
        .then(|| format!("{} more", target.installed.len() - MOST_SHOWN));
    (!target.installed.is_empty()).then(|| format!("Has {}", parts.chain(more).join(", ")))
}
