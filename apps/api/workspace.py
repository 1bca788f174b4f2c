"""The key's workspace, its members and invitations."""

from uuid import UUID

from django.shortcuts import get_object_or_404
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts import invitations, roles
from apps.accounts.deletion import remove_member
from apps.accounts.models import Invitation, Member
from apps.accounts.workspaces import rename_workspace
from apps.api.base import Plain, Role, WorkspaceView, route
from apps.billing.entitlements import entitlements_of
from apps.billing.models import Plan


class MemberSerializer(serializers.ModelSerializer[Member]):
    email = serializers.EmailField(source="user.email")

    class Meta:
        model = Member
        fields = ["id", "email", "role", "created_at"]


class WorkspaceNameSerializer(Plain):
    name = serializers.CharField(max_length=254)


class WorkspaceSerializer(WorkspaceNameSerializer):
    id = serializers.UUIDField()
    plan = serializers.ChoiceField(Plan.values)
    you = MemberSerializer(help_text="The member whose key this is.")


class RoleSerializer(Plain):
    role = serializers.ChoiceField(Role.values)


class NewInvitationSerializer(RoleSerializer):
    email = serializers.EmailField(max_length=254)


class InvitationSerializer(serializers.ModelSerializer[Invitation]):
    class Meta:
        model = Invitation
        fields = ["id", "email", "role", "expires_at"]


class InvitedSerializer(Plain):
    invitation = InvitationSerializer()
    link = serializers.URLField(help_text="Shown only now.")
    mailed = serializers.BooleanField()


class OwnersView(WorkspaceView):
    writers = Role.OWNER


class Workspace(OwnersView):
    @route("Read the workspace", gives=WorkspaceSerializer)
    def get(self, request: Request) -> Response:
        workspace = self.member.workspace
        about = {
            "id": workspace.id,
            "name": workspace.name,
            "plan": entitlements_of(workspace).plan,
            "you": self.member,
        }
        return Response(WorkspaceSerializer(about).data)

    @route("Rename the workspace (owners only)", takes=WorkspaceNameSerializer, gives=WorkspaceSerializer)
    def patch(self, request: Request) -> Response:
        rename_workspace(workspace=self.member.workspace, **self.valid(WorkspaceNameSerializer))
        return self.get(request)


class Members(WorkspaceView):
    @route("List the members", lists=MemberSerializer)
    def get(self, request: Request) -> Response:
        return self.page(roles.members(), MemberSerializer, by="created_at")


class OneMember(WorkspaceView):
    writers = Role.VIEWER  # Anyone may leave.

    @route("Change a member's role (owners only)", takes=RoleSerializer, gives=MemberSerializer)
    def patch(self, request: Request, member_id: UUID) -> Response:
        roles.require(self.member, Role.OWNER)  # So that others get 403 whatever their body holds.
        member = get_object_or_404(Member, id=member_id)
        roles.change_role(member=member, by=self.member, **self.valid(RoleSerializer))
        return Response(MemberSerializer(member).data)

    @route("Leave, or as an owner remove a member")
    def delete(self, request: Request, member_id: UUID) -> Response:
        remove_member(member=get_object_or_404(Member, id=member_id), by=self.member)
        return Response(status=204)


class Invitations(OwnersView):
    @route("List the open invitations", lists=InvitationSerializer)
    def get(self, request: Request) -> Response:
        return self.page(invitations.open_invitations(), InvitationSerializer, by="created_at")

    @route("Invite a member (owners only)", takes=NewInvitationSerializer, gives=InvitedSerializer, status=201)
    def post(self, request: Request) -> Response:
        site, values = request.build_absolute_uri("/"), self.valid(NewInvitationSerializer)
        return Response(InvitedSerializer(invitations.invite(by=self.member, site=site, **values)).data, 201)


class OneInvitation(OwnersView):
    @route("Revoke an invitation (owners only)")
    def delete(self, request: Request, invitation_id: UUID) -> Response:
        get_object_or_404(Invitation, id=invitation_id).delete()
        return Response(status=204)
