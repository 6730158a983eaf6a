"""/api/analyses: stored analyses and their recordings."""

from fastapi import APIRouter, Response

from spikevox_neuro.apps.therapy.records import Records, StoredAnalysis
from spikevox_neuro.server.speech import WAV


def router(records: Records) -> APIRouter:
    routes = APIRouter(prefix="/api/analyses", tags=["progress"])

    @routes.get("/{analysis_id}")
    def analysis(analysis_id: str) -> StoredAnalysis:
        """A stored analysis."""
        return records.analysis(analysis_id)

    @routes.get("/{analysis_id}/audio", response_class=Response, responses=WAV)
    def audio(analysis_id: str) -> Response:
        """Its recording, if `keep_audio` was asked for."""
        return Response(records.audio(analysis_id), media_type="audio/wav")

    @routes.delete("/{analysis_id}", status_code=204)
    def delete_analysis(analysis_id: str) -> None:
        """Erase an analysis with its exercises and the attempts at them."""
        records.delete_analysis(analysis_id)

    return routes
