from gleaner_proto.v1 import batches_pb2 as _batches_pb2
from gleaner_proto.v1 import common_pb2 as _common_pb2
from gleaner_proto.v1 import exports_pb2 as _exports_pb2
from gleaner_proto.v1 import finding_pb2 as _finding_pb2
from gleaner_proto.v1 import jobs_pb2 as _jobs_pb2
from gleaner_proto.v1 import models_pb2 as _models_pb2
from gleaner_proto.v1 import projects_pb2 as _projects_pb2
from gleaner_proto.v1 import recordings_pb2 as _recordings_pb2
from gleaner_proto.v1 import review_pb2 as _review_pb2
from gleaner_proto.v1 import transcripts_pb2 as _transcripts_pb2
from google.protobuf import descriptor as _descriptor
from typing import ClassVar as _ClassVar

DESCRIPTOR: _descriptor.FileDescriptor
