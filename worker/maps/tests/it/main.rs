mod change;
mod paging;
mod repository;
mod review_map;
mod support;
mod tour;
