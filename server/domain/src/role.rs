keywords! {
    /// A person's standing in one repository. Each role can do all that the ones before it can.
    /// Administrators are maintainers of every repository.
    pub enum Role {
        /// Reads pull requests, reviews and traces.
        Viewer,
        /// Also starts and cancels reviews, and allows those of outsiders.
        Member,
        /// Also changes settings and members.
        Maintainer,
    }
}
