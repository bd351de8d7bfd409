//! The rows of a table by their ids. Those mostly count up without a gap, so that a row is found
//! without a search.

pub(super) struct ById<T>(Vec<(i64, T)>);

impl<T> Default for ById<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> ById<T> {
    /// A row without an id is left out. [`Self::sort`] must follow the last row.
    pub fn push(&mut self, id: Option<i64>, row: T) {
        self.0.extend(id.map(|id| (id, row)));
    }

    pub fn sort(&mut self) {
        self.0.sort_by_key(|&(id, _)| id);
    }

    #[inline]
    pub fn place(&self, id: Option<i64>) -> Option<usize> {
        let guess = id?.wrapping_sub(self.0.first()?.0) as usize;
        match self.0.get(guess) {
            Some(&(found, _)) if Some(found) == id => Some(guess),
            _ => self.0.binary_search_by_key(&id?, |&(id, _)| id).ok(),
        }
    }

    #[inline]
    pub fn get(&self, id: Option<i64>) -> Option<&T> {
        Some(&self.0[self.place(id)?].1)
    }

    #[inline]
    pub fn get_mut(&mut self, id: Option<i64>) -> Option<&mut T> {
        self.place(id).map(|place| &mut self.0[place].1)
    }

    pub fn rows(&self) -> impl Iterator<Item = &T> {
        self.0.iter().map(|(_, row)| row)
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.0)
    }
}
