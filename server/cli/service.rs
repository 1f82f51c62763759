//! The two tiers, and how a process that runs them starts and stops.

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tracegate_domain::Endpoint;
use tracegate_jobs::{Worker, WorkerOptions};
use tracegate_net::Network;
use tracegate_store::{Concurrency, Grants, Store, Vault};
use tracegate_web::{App, Codebases, Rations, link_url};

use crate::outside::ThroughNetwork;
use crate::platform::{StopSignals, create_private_dir, keep_returning_freed_memory, process_name};
use crate::settings::Settings;
use crate::watch::Watch;
use crate::{master_key, provision, telemetry, terminal};

/// Less than the ten seconds after which Docker kills.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(8);
const OPEN_FILES: u64 = 65_536;

pub async fn bind(settings: &Settings) -> Result<TcpListener> {
    let failed =
        || format!("TraceGate cannot listen on {} (--listen chooses another address)", settings.listen);
    TcpListener::bind(settings.listen).await.with_context(failed)
}

pub struct Service<'a> {
    settings: &'a Settings,
    store: Store,
    vault: Vault,
    network: Network,
    shutdown: CancellationToken,
}

impl<'a> Service<'a> {
    pub async fn open(settings: &'a Settings, store: Store) -> Result<Self> {
        let network = settings.network()?;
        let vault = master_key::open_vault(settings, &store).await?;
        Ok(Self { settings, store, vault, network, shutdown: CancellationToken::new() })
    }

    pub async fn web(&self, listener: TcpListener) -> Result<()> {
        let address = listener.local_addr()?;
        let public_url = Arc::new(self.settings.public_url(address)?);
        let mut tx = self.store.begin().await?;
        tx.save_service_url(&public_url).await?;
        tx.catch_up().await?;
        tx.commit().await?;
        let app = App {
            store: self.store.clone(),
            vault: self.vault.clone(),
            codebases: Codebases::new(self.store.clone()),
            changes: Default::default(),
            lookout: Default::default(),
            rations: Rations::per_minute(self.settings.requests_per_minute),
            outside: Arc::new(ThroughNetwork { network: self.network.clone(), oidc: self.settings.oidc()? }),
            sign_on: Arc::new(self.settings.sign_on()),
            tools: [tracegate_review::tools(), vec![tracegate_fix::tool()]].concat().into(),
            confirmation_lifetime: self.settings.fix_confirmation_seconds,
            public_url: public_url.clone(),
            scratch: self
                .settings
                .data_dir()
                .map_or_else(|_| std::env::temp_dir(), |data| data.join("uploads"))
                .into(),
            trusted_proxies: self.settings.trusted_proxies.clone().unwrap_or_default().into(),
            shutdown: self.shutdown.clone(),
        };
        provision::run(self.settings, &app, &self.network).await?;
        let router = tracegate_web::router(app);

        let mut greeting =
            format!("Listening on {address}\nTraceGate is running at {}", Endpoint::of(&public_url));
        if self.store.db().user_count().await? == 0 {
            let link = link_url(&public_url, &self.store.db().create_link(Grants::FirstAdministrator).await?);
            greeting += &format!(
                "\nOpen this link to create the first administrator. It works once, within a day.\n{link}"
            );
        }
        terminal::print(greeting)?;

        // Without this, a small response or event can wait 40 ms for an acknowledgement.
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        let server = axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>());
        Ok(server.with_graceful_shutdown(self.shutdown.clone().cancelled_owned()).await?)
    }

    /// Fails at once if it could not work, and otherwise returns the work.
    pub fn worker(&self) -> Result<impl Future<Output = Result<()>>> {
        let options = WorkerOptions {
            name: process_name(),
            concurrency: Concurrency {
                per_repository: self.settings.jobs_per_repository,
                per_provider: self.settings.jobs_per_provider.clone(),
            },
            mirrors: self.settings.data_dir()?.join("mirrors"),
            autofix: self.settings.autofix("autofix")?,
            cache_bytes: self.settings.cache_mb << 20,
            parallel_fixes: self.settings.parallel_fixes,
            parallel_reviews: self.settings.parallel_reviews,
            lease: self.settings.lease_seconds,
            poll_interval: self.settings.poll_seconds,
            model_timeout: self.settings.model_timeout_seconds,
        };
        create_private_dir(&options.mirrors)?;
        let worker = Worker {
            store: self.store.clone(),
            vault: self.vault.clone(),
            network: self.network.clone(),
            installation_tokens: Default::default(),
            options,
        };
        Ok(async { Ok(worker.run(self.shutdown.clone()).await?) })
    }

    /// Runs `tiers` until a signal, and then gives them a while to finish. A second signal ends the wait.
    pub async fn run(&self, tiers: impl Future<Output = Result<()>>) -> Result<()> {
        keep_returning_freed_memory();
        // Each event stream takes one, and the usual soft limit is 1,024.
        rlimit::increase_nofile_limit(OPEN_FILES).ok();
        let _reporting = telemetry::report_on(&self.store, self.settings).await?;
        let tiers = Watch::new(self.settings, &self.store, &self.vault).beside(tiers, &self.shutdown);
        let (mut signals, mut tiers) = (StopSignals::listen()?, pin!(tiers));
        tokio::select! {
            outcome = &mut tiers => return outcome,
            () = signals.next() => self.shutdown.cancel(),
        }
        tokio::select! {
            outcome = tiers => return outcome,
            () = signals.next() => {}
            () = tokio::time::sleep(SHUTDOWN_GRACE) => {}
        }
        tracing::warn!("stopped with work under way; its jobs resume when their leases end");
        Ok(())
    }
}
