//! The check `node`.

use async_trait::async_trait;
use health::verdict::{Verdict, reason};

use super::Check;
use crate::cluster::{Fault, Look};
use crate::options::checks::node;

pub struct Node;

impl Node {
    pub fn new(_: &node::Node) -> Self {
        Self
    }
}

#[async_trait(?Send)]
impl Check for Node {
    fn target(&self) -> String {
        "all".to_owned()
    }

    async fn look(&self, _: &Look) -> Result<Verdict, Fault> {
        Ok(Verdict::failed(reason::NOT_CHECKED, "this check is not built yet"))
    }
}
