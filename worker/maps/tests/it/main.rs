mod paging;
mod repository;
mod support;
