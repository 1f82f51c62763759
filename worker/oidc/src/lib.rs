//! Signing in with OpenID Connect: the authorization code flow, with PKCE.
//!
//! Invariants:
//! - Nobody is vouched for unless the ID token's signature, issuer, audience, expiry and nonce all hold.
//! - Groups that cannot be read are an error, never an empty list.
//! - Nothing is cached, so a provider may change its keys at any time.

mod claims;
mod transport;

use openidconnect::core::{
    CoreAuthenticationFlow, CoreClient, CoreClientAuthMethod, CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm, CoreJwsSigningAlgorithm, CoreProviderMetadata,
};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointMaybeSet, EndpointNotSet,
    EndpointSet, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl,
    Scope, TokenResponse, UserInfoClaims,
};
use secrecy::{ExposeSecret, SecretString};
use tracegate_domain::{Challenge, EVERYONE, Identity};
use tracegate_net::Client;
use url::Url;

use self::claims::Others;
use self::transport::Transport;

type Discovered = CoreClient<
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointMaybeSet,
    EndpointMaybeSet,
>;
type IdToken = openidconnect::IdToken<
    Others,
    CoreGenderClaim,
    CoreJweContentEncryptionAlgorithm,
    CoreJwsSigningAlgorithm,
>;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct OidcError(String);

/// The library's errors say little without their causes.
fn failed<E: std::error::Error>(what: &'static str) -> impl FnOnce(E) -> OidcError {
    move |error| {
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        let causes: Vec<_> = causes.map(ToString::to_string).collect();
        OidcError(format!("{what}: {:.500}.", causes.join(": ").trim_end_matches('.')))
    }
}

pub struct Provider {
    /// Exactly as the provider spells it.
    pub issuer: String,
    pub client_id: String,
    pub client_secret: Option<SecretString>,
    /// Besides `openid`.
    pub scopes: Vec<String>,
    pub groups_claim: String,
}

impl Provider {
    async fn metadata(&self, http: &Transport) -> Result<CoreProviderMetadata, OidcError> {
        let issuer = IssuerUrl::new(self.issuer.clone()).map_err(failed("The issuer is not a URL"))?;
        CoreProviderMetadata::discover_async(issuer, http)
            .await
            .map_err(failed("The provider cannot be read"))
    }

    fn client(&self, metadata: CoreProviderMetadata, challenge: &Challenge) -> Discovered {
        let methods = metadata.token_endpoint_auth_methods_supported();
        let takes_basic = methods.is_none_or(|all| all.contains(&CoreClientAuthMethod::ClientSecretBasic));
        let secret =
            self.client_secret.as_ref().map(|secret| ClientSecret::new(secret.expose_secret().to_owned()));
        CoreClient::from_provider_metadata(metadata, ClientId::new(self.client_id.clone()), secret)
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody })
            .set_redirect_uri(RedirectUrl::from_url(challenge.callback.clone()))
    }

    pub async fn check(&self, http: Client) -> Result<(), OidcError> {
        self.metadata(&Transport(http)).await.map(drop)
    }

    /// Where to send the browser.
    pub async fn start(&self, http: Client, challenge: &Challenge) -> Result<Url, OidcError> {
        let client = self.client(self.metadata(&Transport(http)).await?, challenge);
        let (state, nonce) = (CsrfToken::new(challenge.state.clone()), Nonce::new(challenge.nonce.clone()));
        let verifier = PkceCodeVerifier::new(challenge.verifier.clone());
        let request = client
            .authorize_url(CoreAuthenticationFlow::AuthorizationCode, || state, || nonce)
            .add_scopes(self.scopes.iter().filter(|scope| *scope != "openid").cloned().map(Scope::new))
            .set_pkce_challenge(PkceCodeChallenge::from_code_verifier_sha256(&verifier));
        Ok(request.url().0)
    }

    pub async fn finish(
        &self,
        http: Client,
        challenge: &Challenge,
        code: &str,
    ) -> Result<Identity, OidcError> {
        let http = Transport(http);
        let client = self.client(self.metadata(&http).await?, challenge);
        let tokens = client
            .exchange_code(AuthorizationCode::new(code.to_owned()))
            .map_err(failed("The provider has no token endpoint"))?
            .set_pkce_verifier(PkceCodeVerifier::new(challenge.verifier.clone()))
            .request_async(&http)
            .await
            .map_err(failed("The provider did not take the code"))?;
        let token = tokens.id_token().ok_or_else(|| OidcError("The provider sent no ID token.".into()))?;
        let token: IdToken = token.to_string().parse().map_err(failed("The ID token cannot be read"))?;
        // Some providers add their project to the audience, and then say which client the token is for.
        let verifier = client.id_token_verifier().set_other_audience_verifier_fn(|_| true);
        let verified = token
            .claims(&verifier, &Nonce::new(challenge.nonce.clone()))
            .map_err(failed("The ID token does not hold"))?;
        let is_ours = verified
            .authorized_party()
            .map_or(verified.audiences().len() == 1, |party| **party == self.client_id);
        if !is_ours {
            return Err(OidcError("The ID token does not hold: its `azp` does not name this client.".into()));
        }
        let mut claims = serde_json::json!(verified);

        // Many providers put only the subject into the token.
        let is_whole =
            claims::find(&claims, &self.groups_claim).is_some() && claims::login(&claims).is_some();
        if !is_whole
            && let Ok(request) =
                client.user_info(tokens.access_token().clone(), Some(verified.subject().clone()))
        {
            let info: UserInfoClaims<Others, CoreGenderClaim> = request
                .request_async(&http)
                .await
                .map_err(failed("The provider does not say who you are"))?;
            claims::fill_in(&mut claims, serde_json::json!(info));
        }
        let mut groups = claims::groups(&claims, &self.groups_claim)?;
        groups.push(EVERYONE.to_owned());
        let subject = verified.subject().to_string();
        let login = claims::login(&claims).unwrap_or(&subject).to_owned();
        Ok(Identity { issuer: self.issuer.clone(), subject, login, groups })
    }
}
